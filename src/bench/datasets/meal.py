"""MealRec's meals, as DisCo released them."""

from bench import citation
from bench.citation import cite
from bench.data.spec import About, Size
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.datasets.youshu import Youshu


class Meal(BuiltinDataset):
    name = "meal"
    revision = 1
    layout = "bundles"
    options = Youshu.options
    about = About(
        title="Meal",
        credit="MealRec (WUT-IDEA), as released with DisCo (Bui et al., WWW Companion 2025)",
        licence=NO_LICENCE,
        note="bundle_item.txt numbers each course's recipes from 0, so its item ids are not those of user_item.txt.",
        size=Size(users=1575, targets=3817, pairs=46767, features=7280),
    )
    citations = [
        cite(
            "li2022mealrec",
            "Li, Ming; Li, Lin; Xie, Qing; Yuan, Jingling; Tao, Xiaohui",
            "MealRec: A Meal Recommendation Dataset",
            "arXiv:2205.12133",
            2022,
            "misc",
        ),
        citation.DISCO,
    ]
    files = downloads(
        "meal",
        "https://raw.githubusercontent.com/bt-nghia/DisCo/4895dce56e04f680fdb4a2f15b3365acdd9fdae2/datasets/cold_bundles/meal",
        train=("user_bundle_train.txt", "224292c4a4808c8b5225f4434ea277a544f0d60e04535fc23f311b3e58aa2c3d"),
        validation=("user_bundle_tune.txt", "5ddaef8a97fc90c909e92eaf6842f8cf11447ec56497c0b34f1f5391a51dd4bd"),
        test=("user_bundle_test.txt", "1f4f9b101d229ef546666273b1eadf10a3da864149b8718cda1415eab3ed7410"),
        user_items=("user_item.txt", "190868a88088c4c54b683eb4a5338b1f2931bffed6f60a1df0cfa1c65cf4f2e9"),
        bundle_items=("bundle_item.txt", "1ff2b8848c40a8a0512d2ac1eb284ca1339c578f7e030e45f558b9df4af60712"),
        size=("meal_data_size.txt", "73fac4af02b2c00b7eab6c01dfa04c0c0a7f989b43533a679a21626b1cf4ba4c"),
    )
