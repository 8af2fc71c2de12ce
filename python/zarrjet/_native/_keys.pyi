import builtins
from typing import final

from ._store import CredentialSource, Store

@final
class Keys:
    def __init__(
        self,
        path: bytes,
        writable: bool,
        fsync: bool,
        /,
        storage_options: str = "",
        credentials: CredentialSource | None = None,
        store: Store | None = None,
    ) -> None: ...
    def list(self) -> builtins.list[bytes]: ...
    def read(self, key: bytes, /) -> bytes: ...
    def copy_to(self, target: Keys, key: bytes, /) -> None: ...
    def erase(self, key: bytes, /) -> None: ...
