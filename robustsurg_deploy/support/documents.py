"""Reading the YAML, JSON, XML and text files that users give us, within stated limits."""

import json
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml
from pydantic_core import from_json

from robustsurg_deploy.support.errors import InputError, TooLargeError, one_line, reading

MAX_YAML_BYTES = 250_000  # also with its aliases written out
MAX_TEXT_BYTES = 20_000_000
MAX_JSON_BYTES = 250_000_000
MAX_JSON_GROUPS = 5_000_000  # lists and objects, which take far more memory than their text
MAX_XML_BYTES = 100_000_000
MAX_XML_TAGS = 2_000_000
MAX_YAML_DEPTH = 30
MAX_JSON_DEPTH = 200  # the parser's own


def check_size(size: int, limit: int, source: object) -> None:
    if size > limit:
        raise TooLargeError(f"{source}: is past the limit of {limit / 1e6:g} MB for such a file")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        check_size(path.stat().st_size, limit, path)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    with reading(path, "UTF-8 text"):
        return read_bytes(path, limit).decode("utf-8-sig")


def read_lines(path: Path) -> list[str]:
    """Stripped, without the empty ones."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def read_json(path: Path) -> Any:
    content = read_bytes(path, MAX_JSON_BYTES)
    if content.count(b"[") + content.count(b"{") > MAX_JSON_GROUPS:
        raise TooLargeError(f"{path}: is past the limit of {MAX_JSON_GROUPS:,} lists and objects")
    with reading(path, "JSON"):
        try:
            return from_json(content.decode(json.detect_encoding(content)))
        except ValueError as error:
            if "recursion limit" in str(error):
                raise TooLargeError(
                    f"{path}: is nested past the limit of {MAX_JSON_DEPTH} levels"
                ) from None
            raise


def read_xml(path: Path) -> ElementTree.Element:
    text = read_text(path, MAX_XML_BYTES)
    if text.count("<") > MAX_XML_TAGS:
        raise TooLargeError(f"{path}: is past the limit of {MAX_XML_TAGS:,} tags")
    if "<!DOCTYPE" in text:  # whose entities could grow without limit
        raise InputError(f"{path}: has a DOCTYPE, which no labelling tool writes")
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML: {error}") from None


class _Loader(yaml.SafeLoader):
    """Measures each value as if its aliases were written out, before any is built."""

    def __init__(self, text: bytes | str) -> None:
        super().__init__(text)
        self._depth = 0
        self._measures: dict[yaml.Node, tuple[int, int]] = {}  # characters, and levels

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self._depth += 1
        self._check(0, self._depth)
        node = super().compose_node(parent, index)
        self._depth -= 1
        assert node is not None
        if node not in self._measures:
            self._measures[node] = self._measure(node)
            self._check(*self._measures[node])
        return node

    def _measure(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return max(1, len(node.value)), 1
        if node.end_mark is None:
            raise yaml.YAMLError("an alias stands inside its own value")
        inner = node.value
        if isinstance(node, yaml.MappingNode):
            inner = [each for pair in node.value for each in pair]
            keys = Counter(key.value for key, _ in node.value if isinstance(key.value, str))
            if twice := [key for key, count in keys.items() if count > 1]:
                raise yaml.YAMLError(f"the key '{twice[0]}' is given twice")
        measures = [self._measures[each] for each in inner]
        levels = max((levels for _, levels in measures), default=0)
        return 1 + sum(size for size, _ in measures), 1 + levels

    @staticmethod
    def _check(size: int, levels: int) -> None:
        if levels > MAX_YAML_DEPTH:
            raise TooLargeError(f"is nested past the limit of {MAX_YAML_DEPTH} levels")
        if size > MAX_YAML_BYTES:
            raise TooLargeError(f"its aliases take it past the limit of {MAX_YAML_BYTES / 1e6} MB")


# No setting is a date, so what looks like one is text.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def parse_yaml(text: bytes | str, source: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except TooLargeError as error:
        raise TooLargeError(f"{source}: {error}") from None
    except (yaml.YAMLError, ValueError, LookupError, OverflowError) as error:
        raise InputError(f"{source}: not valid YAML: {one_line(error)[:400]}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    content = parse_yaml(read_bytes(path, MAX_YAML_BYTES), path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of the form 'key: value'")
    return content
