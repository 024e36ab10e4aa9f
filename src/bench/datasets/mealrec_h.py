"""The meals of MealRec+H. Its released parts are not cold, so they are pooled and split again."""

from bench.citation import cite
from bench.data.spec import About, Size
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.datasets.youshu import Youshu


class MealRecH(BuiltinDataset):
    name = "mealrec-h"
    revision = 1
    layout = "bundles"
    options = Youshu.options | {"split": "random", "user_items": "rebuilt"}
    about = About(
        title="MealRec+H",
        credit="MealRec+ (WUT-IDEA)",
        licence=NO_LICENCE,
        note="Meal with correct item ids. Its user-item pairs give the answer away, "
        "so they are rebuilt from training bundles.",
        size=Size(users=1575, targets=3817, pairs=46767, features=7280),
    )
    citations = [
        cite(
            "li2024mealrecplus",
            "Li, Ming; Li, Lin; Tao, Xiaohui; Huang, Jimmy Xiangji",
            "MealRec+: A Meal Recommendation Dataset with Meal-Course Affiliation for Personalization and Healthiness",
            "SIGIR",
            2024,
        )
    ]
    files = downloads(
        "mealrec-h",
        "https://raw.githubusercontent.com/WUT-IDEA/MealRecPlus/8bd7d7d7effb505be4a7d2074b28abad802fe0f7/MealRec%2B/MealRec%2BH",
        train=("user_meal_train.txt", "1fa4763f443c7e2714dd84efbe4955a109a333c163dbbd15890c6e88cfa22c15"),
        validation=("user_meal_tune.txt", "b340c168ac70bd997cd4fdabdde1f0e336f09130422c34da0f74daf239dfd5f2"),
        test=("user_meal_test.txt", "946070f62fe4c06d19ff45fcecab2b0b755067700ed5c3fc4db437cfafd9e79e"),
        user_items=("user_course.txt", "05433944d431045d0b904a12da87c378e70d4b6c9ddb72d7f6d4bb0a837ccc21"),
        bundle_items=("meal_course.txt", "d629c2a8d5e95a608e0a83ffed046f43eb3487c3c61fa067f8a992d65384a6fe"),
    )
