"""A second and sparser sample of CiteULike, in the format of the first."""

from bench.data.spec import About, Size
from bench.datasets.base import NO_LICENCE, downloads
from bench.datasets.citeulike import PAPER, CiteULike


class CiteULikeT(CiteULike):
    name = "citeulike-t"
    revision = 1
    about = About(
        title="CiteULike-t",
        credit="Wang, Chen and Li, IJCAI 2013",
        licence=NO_LICENCE,
        note="Another sample of CiteULike than the paper's. Its results do not compare with the paper's.",
        size=Size(users=7947, targets=25975, pairs=134860, features=20000),
    )
    citations = [PAPER]
    files = downloads(
        "citeulike-t",
        "https://raw.githubusercontent.com/js05212/citeulike-t/4f103c6ea0fe407b23be230837b65517e613c34a",
        users=("users.dat", "02d5d429b2c0362e0ed79f6ef204666b4092563d21493abf4dfb521e8a7078bf"),
        words=("mult.dat", "5ed81e6fdbf8d475122d4a18d622202571ac80f27be017e194a1957da585283d"),
        vocabulary=("vocabulary.dat", "d58f0e6ce40da9e57c7ad6bbb2d0f1351730e3ecfcbbdf14eec07d493ce539e1"),
    )
