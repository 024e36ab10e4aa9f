"""YAML as studies need it: no key twice, and names as they are written."""

import json
import math
import textwrap
from typing import Any

import yaml

from bench.errors import BenchError

#: Keys that hold names, in lists and mappings too. YAML would read `2024_01` as 202401, and `no` as False.
_NAMING_KEYS = {"study", "name", "title", "datasets", "models", "model", "focus", "stability", "plugins", "reuse"}
_NAMING_KEYS |= {"development", "held_out", "base", "path", "files", "ignore", "embeddings"}
_NAMING_KEYS |= {"columns", "header", "text_columns", "content", "separator"}
#: Keys below which all is a model's settings or their values.
_SETTING_KEYS = {"set", "spaces", "values"}
_TAG = "tag:yaml.org,2002:"


class StudyLoader(yaml.SafeLoader):
    """Refuses a key that is given twice, and keeps names as they are written."""

    def construct_document(self, node: yaml.Node) -> Any:
        self._seen: set[int] = set()
        self._review(node, is_name=False, is_setting=False)
        return super().construct_document(node)

    def _review(self, node: yaml.Node, *, is_name: bool, is_setting: bool, has_own_keys: bool = False) -> None:
        if isinstance(node, yaml.ScalarNode):
            if is_name and node.tag.removeprefix(_TAG) in ("int", "float", "bool", "timestamp"):
                node.tag = f"{_TAG}str"
        elif id(node) not in self._seen:  # an alias may refer to what holds it
            self._seen.add(id(node))
            if isinstance(node, yaml.SequenceNode):
                for entry in node.value:
                    self._review(entry, is_name=is_name, is_setting=is_setting)
            else:
                self._review_mapping(node, is_name=is_name, is_setting=is_setting, has_own_keys=has_own_keys)

    def _review_mapping(self, node: yaml.Node, *, is_name: bool, is_setting: bool, has_own_keys: bool) -> None:
        """With `has_own_keys`, the keys are names that the user chose, and say nothing about their values."""
        lines: dict[str, int] = {}
        for key, value in node.value:
            text, line = str(key.value), key.start_mark.line + 1
            if text in lines:
                raise yaml.YAMLError(
                    f"the key '{text}' is on line {lines[text]} and again on line {line}. Merge the two."
                )
            lines[text], known = line, "" if has_own_keys or is_setting else text
            self._review(key, is_name=not is_setting, is_setting=is_setting)
            self._review(
                value,
                is_name=is_name or known in _NAMING_KEYS,
                is_setting=is_setting or known in _SETTING_KEYS,
                has_own_keys=known in ("data", "variants", "outside"),
            )


def parse_assignment(text: str, *, of_study: bool) -> tuple[str, Any]:
    """The key and the value of `KEY=VALUE`, which is a key of a study or else a model's setting."""
    key, equals, value = text.partition("=")
    try:
        if not equals:
            raise yaml.YAMLError("there is no `=`")
        document = f"{json.dumps(key.strip())}:\n{textwrap.indent(value, ' ')}"
        return key.strip(), yaml.load(document, StudyLoader if of_study else yaml.SafeLoader)[key.strip()]
    except yaml.YAMLError as error:
        raise BenchError(f"expected KEY=VALUE with a YAML value, found {text!r}: {error}") from None


def as_yaml(value: Any) -> str:
    """On one line, as `--set` reads it."""
    return yaml.safe_dump([value], default_flow_style=True, width=math.inf, allow_unicode=True).strip()[1:-1]
