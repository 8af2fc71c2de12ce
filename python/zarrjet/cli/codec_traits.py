"""What the library says of an array's codecs."""

import enum
from typing import NamedTuple

import zarrjet as zj


class Kind(enum.IntEnum):
    """zj_codec_kind."""

    FILTER = 0
    SERIALIZER = 1
    COMPRESSOR = 2


class Flags(enum.IntFlag):
    """ZJ_CODEC_LOSSY and the rest."""

    LOSSY = 1
    READ_ONLY = 2
    CHECKSUM = 4
    HOOKED = 8
    VERSION_BOUND = 16


class Traits(NamedTuple):
    """zj_codec_traits."""

    name: str
    kind: Kind
    flags: Flags
    stream: str | None


def traits_of(array: zj.Array) -> list[Traits]:
    rows = array._info.codec_traits
    return [Traits(name, Kind(kind), Flags(flags), stream) for name, kind, flags, stream in rows]


def names_of(array: zj.Array, kind: Kind) -> set[str]:
    return {codec.name for codec in traits_of(array) if codec.kind is kind}


def names_with(array: zj.Array, flag: Flags) -> set[str]:
    return {codec.name for codec in traits_of(array) if flag in codec.flags}
