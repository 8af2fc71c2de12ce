"""Walks a hierarchy, past the members that cannot be opened."""

import os
from collections.abc import Iterator

import zarrjet as zj

#: A node, or why it cannot be opened or listed.
Found = zj.Array | zj.Group | str


def walk(
    node: zj.Array | zj.Group, ancestors: frozenset[str] = frozenset()
) -> Iterator[tuple[str, Found]]:
    """Each node by its path below the one that was opened. Groups come before their members."""
    if isinstance(node, zj.Array):
        yield node.path, node
        return
    directory = os.path.realpath(node.location)
    if directory in ancestors:
        yield node.path, "a link to a group that contains it"
        return
    try:
        openings = node._openings()
    except zj.Error as error:
        if not ancestors:
            raise
        yield node.path, str(error)
        return
    yield node.path, node
    for name, opening in openings:
        try:
            member = opening()
        except zj.Error as error:
            yield f"{node.path}/{name}".lstrip("/"), str(error)
        else:
            yield from walk(member, ancestors | {directory})
