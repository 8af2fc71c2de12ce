"""Selections as text: "0,10:20,::2", "...,[1,5,-1]"."""

import re
from types import EllipsisType

Item = int | slice | list[int] | EllipsisType

_COMMA_OUTSIDE_LISTS = re.compile(r",(?![^\[]*\])")


def _parse_item(text: str) -> Item:
    if text == "...":
        return ...
    if text.startswith("[") and text.endswith("]"):
        return [int(index) for index in text[1:-1].split(",")] if text[1:-1].strip() else []
    if 1 <= text.count(":") <= 2:
        return slice(*(int(bound) if bound.strip() else None for bound in text.split(":")))
    return int(text)


def parse_selection(text: str) -> tuple[Item, ...]:
    items = []
    for part in _COMMA_OUTSIDE_LISTS.split(text.strip().removesuffix(",")):
        try:
            items.append(_parse_item(part.strip()))
        except ValueError:
            raise ValueError(
                f"{part.strip()!r} in the selection {text.strip()!r} is not an integer, "
                "a slice such as 10:20:2, a list such as [1,5], or ..."
            ) from None
    return tuple(items)
