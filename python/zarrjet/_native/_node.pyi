from typing import Final, final

from ._store import CredentialSource, Store

@final
class ArrayInfo:
    shape: Final[tuple[int, ...]]
    chunks: Final[tuple[int, ...] | None]
    shards: Final[tuple[int, ...] | None]
    dimension_names: Final[tuple[str | None, ...] | None]
    descriptor: Final[str]
    fill_value: Final[bytes | None]
    codecs: Final[str]
    codec_traits: Final[list[tuple[str, int, int, str | None]]]
    gpu_decodable: Final[bool]
    host_reason: Final[str | None]
    whole_shards: Final[bool]
    grid_shape: Final[tuple[int, ...]]

@final
class ChunkList:
    count: Final[int]
    listed: Final[bool]
    # The key, the starts and the stops.
    def at(self, index: int, /) -> tuple[str, tuple[int, ...], tuple[int, ...]]: ...

@final
class Node:
    location: Final[bytes]
    zarr_format: Final[int]
    metadata: Final[str]
    attributes: Final[str]
    is_array: Final[bool]
    array: Final[ArrayInfo]
    writable: Final[bool]
    # Each length, and how many chunks in a row have it.
    def chunk_runs(self, axis: int, /) -> list[tuple[int, int]]: ...
    def list_chunks(self, most: int, /) -> ChunkList: ...
    # Empty if the store cannot tell.
    def chunks_version(self) -> str: ...
    def open(self, path: str, /) -> Node: ...
    def members(self) -> list[str]: ...
    def create(self, path: str, spec: str, existing: int, /) -> Node: ...
    def erase(self, path: str, /) -> None: ...
    def consolidate(self) -> Node: ...
    def update_attributes(self, updates: str, removed: str, /) -> Node: ...

# Empty unless the library takes such a URL.
def remote_scheme(url: str, /) -> str: ...

@final
class Target:
    def __init__(
        self,
        path: bytes,
        missing: int,
        consolidated: int,
        immutable: bool,
        metadata: str | None,
        writable: bool,
        fsync: bool | None,
        storage_options: str,
        credentials: CredentialSource | None,
        store: Store | None,
        decoding: bool,
        /,
    ) -> None: ...
    def open(self) -> Node: ...
    def create(self, spec: str, existing: int, /) -> Node: ...
