"""CoHeat's mixed split of Youshu, which holds out cold bundles and pairs of warm ones."""

from bench.datasets.base import downloads
from bench.datasets.youshu import Youshu


class YoushuAll(Youshu):
    name = "youshu-all"
    revision = 1
    options = Youshu.options | {"holdout": "mixed"}
    about = Youshu.about.model_copy(update={"title": "Youshu mixed"})
    files = downloads(
        "youshu-all",
        "https://raw.githubusercontent.com/snudatalab/CoHeat/f1879d502302228c5ad4f3b09a9024e8f549f7ce/data/all/Youshu",
        train=("user_bundle_train.txt", "477bca8a89297273788222739e90d03270073141dbca5dae9626c0835ecdcdd2"),
        validation=("user_bundle_tune.txt", "8e777b2fd4d9ad9327ab7d6dd1183183362c14ea8864d16a4030dacc04532fa2"),
        test=("user_bundle_test.txt", "66abf28a5f55a2727c6a3def0a917ab3e0d3bba2276cf445a2c7396e9dde7159"),
        user_items=("user_item.txt", "fd785c3293cd639e4b9dbb9b87ac3778106c5605824ed29d5f61105ed04303fb"),
        bundle_items=("bundle_item.txt", "e7945f0579c117bb1051d35558a101337b36431be1c14f029e5d00b5670ab657"),
        size=("Youshu_data_size.txt", "4f370f871ed707e9505430b8ca12462f2faee526b98f7539fde7e4d4c71ccb8f"),
    )
