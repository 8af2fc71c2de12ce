"""What the library says of an array's codecs."""

import enum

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


def names_of(array: zj.Array, kind: Kind) -> set[str]:
    return {name for name, its_kind, _, _ in array._info.codec_traits if its_kind == kind}


def names_with(array: zj.Array, flag: Flags) -> set[str]:
    return {name for name, _, flags, _ in array._info.codec_traits if flags & flag}
