"""Outfits of Alibaba iFashion, with the cold split of CoHeat and DisCo."""

from bench import citation
from bench.citation import cite
from bench.data.spec import About, Size
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.datasets.youshu import Youshu


class IFashion(BuiltinDataset):
    name = "ifashion"
    revision = 1
    layout = "bundles"
    options = Youshu.options
    about = About(
        title="iFashion",
        credit="Chen et al., KDD 2019, as prepared by Ma et al., KDD 2022; split by Jeon et al., WWW 2024",
        licence=NO_LICENCE,
        paper=Size(users=53897, targets=27694, pairs=1679708, features=42563),
    )
    citations = [
        cite(
            "chen2019ifashion",
            "Chen, Wen; Huang, Pipei; Xu, Jiaming; Guo, Xin; Guo, Cheng; Sun, Fei; Li, Chao; Pfadler, Andreas; "
            "Zhao, Huan; Zhao, Binqiang",
            "POG: Personalized Outfit Generation for Fashion Recommendation at Alibaba iFashion",
            "KDD",
            2019,
        ),
        citation.CROSSCBR,
        citation.COHEAT,
    ]
    files = downloads(
        "ifashion",
        "https://raw.githubusercontent.com/bt-nghia/DisCo/4895dce56e04f680fdb4a2f15b3365acdd9fdae2/datasets/cold_bundles/iFashion",
        train=("user_bundle_train.txt", "9c9923548baca2e3faa636ef45de6972ccf468e6"),
        validation=("user_bundle_tune.txt", "65c670b9d280eab3a07ce29d7085895c2e8d8b44a8540ad53b7d507eeca0e913"),
        test=("user_bundle_test.txt", "0b4d4c2c19dd32f66de97d21651532ec28637898461c049d9013754cc7b8985e"),
        user_items=("user_item.txt", "421fe7d8692a2cc123f9c35fbd92834eed2c8944"),
        bundle_items=("bundle_item.txt", "96de1370d5904843b1924ba0d00f9503619af33e054e59131b4382df1c844ba0"),
        size=("iFashion_data_size.txt", "59a1dc5bcaa11e711c4e60c0425f40046500db6c0942e6a1c1971baef87c0ff4"),
    )
