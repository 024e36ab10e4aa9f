"""CoHeat's warm split of Youshu, which holds out single pairs."""

from bench.datasets.base import downloads
from bench.datasets.youshu import Youshu


class YoushuWarm(Youshu):
    name = "youshu-warm"
    revision = 1
    options = Youshu.options | {"holdout": "pairs"}
    about = Youshu.about.model_copy(update={"title": "Youshu warm"})
    files = downloads(
        "youshu-warm",
        "https://raw.githubusercontent.com/snudatalab/CoHeat/f1879d502302228c5ad4f3b09a9024e8f549f7ce/data/warm/Youshu",
        train=("user_bundle_train.txt", "7d7c4849e10f55225ea9ca4e875122012a3afadd6ec93202653723e82630d6b5"),
        validation=("user_bundle_tune.txt", "89b7b5eb746a6b564afadc28443ce618b6cbf0684b4d828fa647548db0760e91"),
        test=("user_bundle_test.txt", "0422bdd824871cb67738efe8d7d7a7898a3f0e9111565b217495c122f073aadf"),
        user_items=("user_item.txt", "fd785c3293cd639e4b9dbb9b87ac3778106c5605824ed29d5f61105ed04303fb"),
        bundle_items=("bundle_item.txt", "e7945f0579c117bb1051d35558a101337b36431be1c14f029e5d00b5670ab657"),
        size=("Youshu_data_size.txt", "4f370f871ed707e9505430b8ca12462f2faee526b98f7539fde7e4d4c71ccb8f"),
    )
