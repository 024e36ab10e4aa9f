"""BibTeX entries for the papers behind the models."""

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
    return f"@{kind}{{{key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}"
