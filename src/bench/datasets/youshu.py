"""Book lists of the site Youshu, with the cold split of CoHeat and DisCo."""

from bench import citation
from bench.citation import cite
from bench.data.spec import About, Size
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads


class Youshu(BuiltinDataset):
    name = "youshu"
    revision = 1
    layout = "bundles"
    # As the literature reads this layout: a number in no file is still an id, and user-item pairs stay as given.
    options = {"cold": "bundles", "ids": "all", "user_items": "supplied"}
    about = About(
        title="Youshu",
        credit="Chen et al., IJCAI 2019; splits by Jeon et al., WWW 2024",
        licence=NO_LICENCE,
        note="The paper's counts are second-hand; the released splits hold fewer pairs.",
        paper=Size(users=8039, targets=4771, pairs=51377, features=32770),
    )
    citations = [
        cite(
            "chen2019youshu",
            "Chen, Liang; Liu, Yang; He, Xiangnan; Gao, Lianli; Zheng, Zibin",
            "Matching User with Item Set: Collaborative Bundle Recommendation with Deep Attention Network",
            "IJCAI",
            2019,
        ),
        citation.COHEAT,
    ]
    files = downloads(
        "youshu",
        "https://raw.githubusercontent.com/bt-nghia/DisCo/4895dce56e04f680fdb4a2f15b3365acdd9fdae2/datasets/cold_bundles/Youshu",
        train=("user_bundle_train.txt", "d16b97e5d0593a4a168345ea73d6b1d95e46ff2a397e0afcb4048b5d7c89f91b"),
        validation=("user_bundle_tune.txt", "24be205ce69850336f666b5b1c46df6a273e24d005c63e2a36e38d73898ac528"),
        test=("user_bundle_test.txt", "a22900053b691dda104ed328f16a3c75d94eb802fb3301d84122a389bf29671f"),
        user_items=("user_item.txt", "fd785c3293cd639e4b9dbb9b87ac3778106c5605824ed29d5f61105ed04303fb"),
        bundle_items=("bundle_item.txt", "e7945f0579c117bb1051d35558a101337b36431be1c14f029e5d00b5670ab657"),
        size=("Youshu_data_size.txt", "4f370f871ed707e9505430b8ca12462f2faee526b98f7539fde7e4d4c71ccb8f"),
    )
