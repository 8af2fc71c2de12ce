"""Chooses the context that serves each device."""

import contextlib

from zarrjet._api.context import Context, shared_context
from zarrjet._interop.arguments import device_label

_chosen: dict[str, Context | None] = {}


def use_context(context: Context) -> contextlib.AbstractContextManager[object]:
    """Makes `context` serve the pipeline's buffers on its device, for every thread.

    The choice holds from the call until the context closes or another takes its place. Used in a
    `with` statement, it ends with the block.
    """
    if not isinstance(context, Context):
        raise TypeError(f"expected a zarrjet.Context, not a {type(context).__name__}")
    undo = contextlib.ExitStack()
    undo.callback(_chosen.__setitem__, context.device, _chosen.get(context.device))
    _chosen[context.device] = context
    return undo


def context_for(device: int) -> Context:
    context = _chosen.get(device_label(device))
    return shared_context(device) if context is None or context.closed else context
