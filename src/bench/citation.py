"""BibTeX entries for the papers behind the models and the data sets."""

from collections.abc import Mapping
from typing import Literal

_VENUE_FIELDS = {"inproceedings": "booktitle", "article": "journal", "misc": "howpublished"}


def cite(
    key: str,
    authors: str,
    title: str,
    venue: str,
    year: int,
    kind: Literal["inproceedings", "article", "misc"] = "inproceedings",
    note: str = "",
) -> str:
    """`authors` are separated by semicolons. The title keeps its capitals in every style."""
    fields = {"author": authors.replace(";", " and"), "title": f"{{{title}}}", _VENUE_FIELDS[kind]: venue, "year": year}
    if note:
        fields["note"] = note
    return bibtex_entry(kind, key, fields)


def bibtex_entry(kind: str, key: str, fields: Mapping[str, object]) -> str:
    """The fields' values are written as they are, so they must be valid in LaTeX."""
    return f"@{kind}{{{key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}"


# These papers each brought a model and a split of a data set.
COHEAT = cite(
    "jeon2024coheat",
    "Jeon, Hyunsik; Lee, Jong-eun; Yun, Jeongin; Kang, U",
    "Cold-start Bundle Recommendation via Popularity-based Coalescence and Curriculum Heating",
    "WWW",
    2024,
)
CROSSCBR = cite(
    "ma2022crosscbr",
    "Ma, Yunshan; He, Yingzhi; Zhang, An; Wang, Xiang; Chua, Tat-Seng",
    "CrossCBR: Cross-view Contrastive Learning for Bundle Recommendation",
    "KDD",
    2022,
)
DISCO = cite(
    "bui2025disco",
    "Bui, Tuan-Nghia; Nguyen, Huy-Son; Nguyen, Cam-Van Thi; Le, Hoang-Quynh; Le, Duc-Trong",
    "Personalized Diffusion Model Reshapes Cold-Start Bundle Recommendation",
    "WWW Companion",
    2025,
)
HEATER = cite(
    "zhu2020heater",
    "Zhu, Ziwei; Sefati, Shahin; Saadatpanah, Parsa; Caverlee, James",
    "Recommendation for New Users and New Items via Randomized Training and Mixture-of-Experts Transformation",
    "SIGIR",
    2020,
)
JTCN = cite(
    "liang2020jtcn",
    "Liang, Tingting; Xia, Congying; Yin, Yuyu; Yu, Philip S.",
    "Joint Training Capsule Network for Cold Start Recommendation",
    "SIGIR",
    2020,
)
