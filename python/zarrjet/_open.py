"""The package's entry point."""

import os

from zarrjet._arguments import device_label, device_ordinal
from zarrjet._array import Array
from zarrjet._context import Context, Missing, shared_context
from zarrjet._frameworks import Framework
from zarrjet._group import Group
from zarrjet.errors import ArgumentError


def open(
    path: str | os.PathLike[str],
    mode: str = "r",
    *,
    device: str | int | None = None,
    framework: Framework | None = None,
    context: Context | None = None,
    immutable: bool = False,
    missing: Missing = "fill",
    consolidated: bool | None = None,
) -> Array | Group:
    """Opens the Zarr v2 or v3 array or group in the directory `path`.

    Args:
        mode: Only "r".
        device: "cpu", "cuda", "cuda:N" or an index. None takes the context's device, or else the
            current GPU or, where there is none, the CPU, with a warning.
        framework: Whose arrays reads return: "cupy" (the default on a GPU), "torch", "jax" or
            "numpy" (the default on the CPU).
        context: The default is one that all arrays on the device share.
        immutable: Promises that the store does not change, so nothing cached is checked again.
        missing: "raise" makes an absent chunk a NotFoundError instead of the fill value.
        consolidated: True requires consolidated metadata, False ignores it, and None uses it
            where it is present.
    """
    if context is None:
        context = shared_context(device_ordinal(device))
    elif device is not None and not _is_on(context, device):
        raise ArgumentError(f"device is {device!r}, but the context is on {context.device}")
    return context.open(
        path,
        mode,
        framework=framework,
        immutable=immutable,
        missing=missing,
        consolidated=consolidated,
    )


def _is_on(context: Context, device: str | int) -> bool:
    if str(device) == "cuda":
        return context.device != "cpu"
    return device_label(device_ordinal(device)) == context.device
