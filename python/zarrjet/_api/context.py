"""Contexts: each opens and creates the nodes that read and write through its session."""

import contextlib
import os
from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self, Unpack, cast, get_args

from zarrjet import _native
from zarrjet._api.array import Array
from zarrjet._api.group import Group, wrap_node
from zarrjet._api.node import Scope
from zarrjet._api.prefetch import prefetch
from zarrjet._core.creation import ArrayOptions, Blueprint, Existing, existing_for
from zarrjet._core.session import Decoder, Encoder, Io, Options, Session, registry
from zarrjet._interop.arguments import (
    byte_count,
    choice,
    device_label,
    device_ordinal,
    thread_count,
    whole_number,
)
from zarrjet._interop.frameworks import Framework, resolve_framework
from zarrjet._storage.credentials import Credentials
from zarrjet._storage.location import Location, StorageOptions
from zarrjet._storage.origin import Origin, Reopening
from zarrjet.errors import ArgumentError, ExistsError, NotFoundError

Missing = Literal["fill", "raise"]
_CONSOLIDATED = (None, True, False)

Mode = Literal["r", "r+", "a", "w", "w-"]


class Context:
    """Owns the threads, working memory and caches of reads and writes. Threads may share it.

    It closes at the end of a `with` block, or else when the interpreter exits. It pickles as its
    arguments, and all that a process unpickles with equal arguments are one context.

    Args:
        device: "cpu", "cuda", "cuda:N" or an index. None takes the current GPU or, where there is
            none, the CPU, with a warning.
        gpu_memory: The bound on working GPU memory, as bytes or as text such as "4GiB". Results
            do not count. It is at least 16 MiB. The default is 4 GiB, or 8 GiB with a `gpu_cache`,
            and at most a quarter of the GPU.
        host_memory: The bound on working host memory. The default is 1 GiB.
        threads: Those that read and decode; as many again encode and write. The default is one for
            each core that the process may use, or for its rank's share of them under torchrun,
            Slurm or Open MPI.
        decoder: "auto" decodes each stream where it finishes first. "native" decodes on the GPU
            whatever it can, and "host" nothing. "nvcomp" is like "native" with nvCOMP's decoders,
            which are not safe against corrupt data.
        encoder: Who compresses values that are in GPU memory. "auto" takes the GPU where its
            encoders match the compression level, unless the write is small. "native" takes it for
            every codec that it has, at any level, and "host" never. "nvcomp" is like "native" with
            nvCOMP's encoders, which have no levels.
        io: How chunks in local files move. "posix" goes through the page cache, and "direct" around
            it. "cufile" uses cuFile for all that the GPU can decode or encode, and fails where
            cuFile does. "auto" is "posix", except for large transfers where cuFile is real DMA.
        gpu_cache: GPU memory, beside the working memory, that keeps stored bytes for later reads.
        host_cache: The same in host memory, which is pinned in a context on a GPU.
        disk_cache: A directory on a local disk that keeps what is read from URLs, network file
            systems and Python stores with versions. Your processes share it, and it outlives them.
        disk_cache_size: Its bound, which it needs: at least 1 MiB.
    """

    def __init__(
        self,
        device: str | int | None = None,
        *,
        gpu_memory: int | str | None = None,
        host_memory: int | str | None = None,
        threads: int | None = None,
        decoder: Decoder = "auto",
        encoder: Encoder = "auto",
        io: Io = "auto",
        gpu_cache: int | str | None = 0,
        host_cache: int | str | None = 0,
        disk_cache: str | os.PathLike[str] | None = None,
        disk_cache_size: int | str | None = None,
    ) -> None:
        choice("decoder", decoder, get_args(Decoder))
        choice("encoder", encoder, get_args(Encoder))
        choice("io", io, get_args(Io))
        options = Options(
            threads=thread_count(threads) or None,
            gpu_memory=byte_count("gpu_memory", gpu_memory) or None,
            host_memory=byte_count("host_memory", host_memory) or None,
            gpu_cache=byte_count("gpu_cache", gpu_cache, may_be_zero=True),
            host_cache=byte_count("host_cache", host_cache, may_be_zero=True),
            device=device_label(device_ordinal(device)),
            decoder=decoder,
            encoder=encoder,
            io=io,
        )
        self._session = Session(_with_disk_cache(options, disk_cache, disk_cache_size))

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda:N"."""
        return self._session.options.device

    @property
    def device_name(self) -> str:
        """The name of the GPU, or "CPU" for the host."""
        return self._session.native.device_name

    @property
    def decoder(self) -> Decoder:
        """The setting."""
        return self._session.options.decoder

    @property
    def encoder(self) -> Encoder:
        """The setting."""
        return self._session.options.encoder

    @property
    def io(self) -> Io:
        """The setting."""
        return self._session.options.io

    @property
    def threads(self) -> int:
        """The number in effect."""
        return self._session.native.threads

    @property
    def gpu_memory(self) -> int:
        """The bound in effect, in bytes."""
        return self._session.native.gpu_memory

    @property
    def host_memory(self) -> int:
        """The bound in effect, in bytes."""
        return self._session.native.host_memory

    @property
    def gpu_cache(self) -> int:
        """The bound, in bytes."""
        return self._session.native.gpu_cache

    @property
    def host_cache(self) -> int:
        """The bound, in bytes."""
        return self._session.native.host_cache

    @property
    def disk_cache(self) -> str | None:
        """The directory's absolute path, or None."""
        return self._session.options.disk_cache

    @property
    def disk_cache_size(self) -> int:
        """The bound, in bytes."""
        return self._session.options.disk_cache_size

    @property
    def nvcomp_version(self) -> str | None:
        """The version of nvCOMP, or None where it is not in use."""
        return self._session.native.nvcomp_version

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._session.closed

    def open(
        self,
        path: Location,
        mode: Mode = "r",
        *,
        framework: Framework | None = None,
        immutable: bool = False,
        missing: Missing = "fill",
        consolidated: bool | None = None,
        fsync: bool | None = None,
        storage_options: StorageOptions | None = None,
        credentials: Credentials | None = None,
        **options: Unpack[ArrayOptions],
    ) -> Array | Group:
        """As `zarrjet.open`, through this context."""
        choice("mode", mode, get_args(Mode))
        if immutable and mode != "r":
            raise ArgumentError(f'immutable=True needs mode="r", not {mode!r}')
        if unknown := options.keys() - ArrayOptions.__optional_keys__:
            raise TypeError(f"open() got an unexpected keyword argument {min(unknown)!r}")
        origin = Origin.of(
            path,
            storage_options,
            credentials,
            missing=choice("missing", missing, get_args(Missing)),
            consolidated=choice("consolidated", consolidated, _CONSOLIDATED),
            immutable=bool(immutable),
            writable=mode != "r",
            fsync=fsync,
        )
        if mode in ("r", "r+"):
            if options:
                raise ArgumentError(
                    f'{min(options)} describes a new node, so it needs mode="a", "w" or "w-"'
                )
            return self._open(origin, framework)
        node, existing = None, existing_for(mode == "w")
        if mode == "a":
            existing = Existing.OPEN
            with contextlib.suppress(NotFoundError):
                node = self._open(origin, framework)
        if node is None:
            node = self._create(origin, Blueprint.of(self._session, options), existing, framework)
        if isinstance(node, Group) and Blueprint.wants_array(options):
            raise ExistsError(f"{node.location} is a group, not an array")
        return node

    def create(
        self,
        path: Location,
        *,
        name: str | None = None,
        overwrite: bool = False,
        fsync: bool | None = None,
        storage_options: StorageOptions | None = None,
        credentials: Credentials | None = None,
        framework: Framework | None = None,
        **options: Unpack[ArrayOptions],
    ) -> Array:
        """As `zarrjet.create`, through this context."""
        if name:
            root = self.open(
                path,
                "a",
                framework=framework,
                consolidated=False,
                fsync=fsync,
                storage_options=storage_options,
                credentials=credentials,
                zarr_format=options.get("zarr_format"),
            )
            if not isinstance(root, Group):
                raise ExistsError(f"{root.location} is an array, so it cannot hold {name!r}")
            return root.create_array(name, overwrite=overwrite, **options)
        origin = Origin.of(path, storage_options, credentials, writable=True, fsync=fsync)
        blueprint = Blueprint.of_array(self._session, options)
        return cast(Array, self._create(origin, blueprint, existing_for(overwrite), framework))

    def create_group(
        self,
        path: Location,
        *,
        zarr_format: int | None = None,
        attributes: Mapping[str, Any] | None = None,
        overwrite: bool = False,
        fsync: bool | None = None,
        storage_options: StorageOptions | None = None,
        credentials: Credentials | None = None,
        framework: Framework | None = None,
    ) -> Group:
        """As `zarrjet.create_group`, through this context."""
        origin = Origin.of(path, storage_options, credentials, writable=True, fsync=fsync)
        blueprint = Blueprint.of_group(zarr_format, attributes)
        return cast(Group, self._create(origin, blueprint, existing_for(overwrite), framework))

    def prefetch(
        self, batches: Iterable[Any], depth: int = 2, *, framework: Framework | None = None
    ) -> Generator[Any, None, None]:
        """Yields each batch with its views read, in order, while later batches load.

        Every batch gets new arrays. An error, of a read or of `batches`, is raised in place of the
        batch that it belongs to, and ends the iteration. Closing or dropping the generator cancels
        the reads in flight.

        Args:
            batches: Views, or tuples, lists and dicts that hold views at any depth. Sparse rows
                are read too, and other values pass through. It is iterated on the caller's thread.
                This context reads the views, whichever context on its device opened their arrays.
            depth: How many batches load while the caller works on one.
            framework: Whose arrays to yield, in place of the one given to `open`.
        """
        if framework is not None:
            resolve_framework(framework, self._session.device)
        return prefetch(self._session, iter(batches), whole_number("depth", depth), framework)

    def stats(self) -> dict[str, int]:
        """Counters since the context was made.

        Keys:
            bytes_read: Chunk bytes fetched from storage.
            bytes_written: Chunk and shard bytes written to storage.
            bytes_read_*, bytes_written_*: The same by I/O path: `posix`, `direct`, `cufile`,
                `remote` and `other`. `cufile_dma` and `cufile_compat` are parts of `cufile`.
            bytes_read_posix_mapped: The part of `bytes_read_posix` that the GPU took straight from
                the page cache.
            bytes_from_cache: Bytes that a cache supplied instead: shard indexes, Blosc tables, and
                what `gpu_cache`, `host_cache` and `disk_cache` keep.
            bytes_from_disk_cache, bytes_to_disk_cache: The part of `bytes_from_cache` that
                `disk_cache` supplied, and the bytes that were written to it.
            bytes_to_gpu, bytes_from_gpu: Bytes that reads copied to the GPU, and writes from it.
                A write also copies the samples with which it checks the stored size.
            bytes_decoded_gpu, bytes_decoded_cpu: Decoded bytes, by side. Uncompressed bytes count
                for the side that places them.
            bytes_retried_on_cpu: Bytes that the host decoded after the GPU had failed to.
            bytes_encoded_gpu, bytes_encoded_cpu: Decoded bytes that were encoded, by side.
            waves: Batches of work sent to the GPU.
            peak_gpu_memory, peak_host_memory: The most working memory held at once. It is taken in
                large steps, and kept for later reads.
            peak_gpu_cache, peak_host_cache: The most that each cache has held at once.
        """
        return self._session.native.stats()

    def flush(self) -> None:
        """Waits for the reads and writes in flight, and raises a write's error if nobody has."""
        self._session.flush()

    def close(self) -> None:
        """Finishes the writes, cancels the reads, and releases threads and memory.

        It raises as `flush` does, and the context is closed either way. Results stay valid.
        """
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = " closed" if self.closed else ""
        return (
            f"<zarrjet.Context {self.device} ({self.device_name}) "
            f"decoder={self.decoder!r} threads={self.threads}{state}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _over_shared, (self._session,)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __dask_tokenize__(self) -> tuple[object, ...]:
        return "zarrjet.Context", *self._session.options

    def _open(self, origin: Origin, framework: Framework | None) -> Array | Group:
        return self._root(origin.open, origin, framework)

    def _create(
        self, origin: Origin, blueprint: Blueprint, existing: Existing, framework: Framework | None
    ) -> Array | Group:
        return self._root(
            lambda: blueprint.create(self._session, origin, existing), origin, framework
        )

    def _root(
        self, load: Callable[[], _native.Node], origin: Origin, framework: Framework | None
    ) -> Array | Group:
        chosen = resolve_framework(framework, self._session.device)
        node = load()
        return wrap_node(node, "", Scope(self, origin.settled(node), chosen))

    def _reopen(self, root: Reopening, path: str, framework: Framework) -> Array | Group:
        chosen = resolve_framework(framework, self._session.device)
        return wrap_node(root.member(path), path, Scope(self, root.origin, chosen))


# The context over each shared session, by process and options.
_shared: dict[tuple[int, Options], Context] = {}


def _over_shared(session: Session) -> Context:
    key = session.process, session.options
    with registry.lock:
        if key not in _shared or _shared[key]._session is not session:
            context = object.__new__(Context)
            context._session = session
            _shared[key] = context
        return _shared[key]


def _with_disk_cache(options: Options, directory: object, size: int | str | None) -> Options:
    """The path is made absolute, so that a pickle means the same in any working directory."""
    count = byte_count("disk_cache_size", size, may_be_zero=True)
    if directory is None:
        return options._replace(disk_cache_size=count)
    path = os.fsdecode(directory) if isinstance(directory, str | bytes | os.PathLike) else ""
    if not path or "\0" in path or "://" in path:
        shown = "a URL" if "://" in path else repr(directory)
        raise ArgumentError(f"disk_cache must be the path of a local directory, not {shown}")
    return options._replace(
        disk_cache=str(Path(path).expanduser().absolute()), disk_cache_size=count
    )


def shared_context(
    device: int, disk_cache: object = None, disk_cache_size: int | str | None = None
) -> Context:
    """The default context of a device, or the like with a disk cache. It is made on first use."""
    options = _with_disk_cache(Options(device_label(device)), disk_cache, disk_cache_size)
    return _over_shared(registry.shared(options))
