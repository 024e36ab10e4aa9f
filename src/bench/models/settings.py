"""The types of the settings that many models have, each with its bounds and its description."""

from typing import Annotated

from pydantic import Field

Patience = Annotated[
    int | None, Field(ge=1, description="Training stops after this many validations without a better one.")
]
