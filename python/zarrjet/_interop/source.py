"""The memory that a write takes its values from."""

from dataclasses import dataclass
from typing import Any

from zarrjet import _native
from zarrjet._interop.destination import Shape
from zarrjet.errors import ArgumentError

#: The `Source.type` of values that have the array's own data type.
OWN_TYPE = (0, 0)


@dataclass(slots=True)
class Source:
    """`owner` keeps the memory at `data` alive."""

    owner: Any
    data: int
    shape: Shape
    # In bytes, one for each dimension.
    strides: Shape
    # The zj_kind and size of the elements.
    type: tuple[int, int] = OWN_TYPE
    device: int = _native.CPU
    stream: int = 0
    # Whether it is a copy, which nothing else can change.
    private: bool = False

    def spread(self, shape: Shape) -> _native.Source:
        """Broadcast to `shape` as in NumPy's assignment, which also drops leading ones."""
        strides = [0] * len(shape)
        for back in range(1, len(self.shape) + 1):
            if self.shape[-back] == 1:
                continue
            if back > len(shape) or self.shape[-back] != shape[-back]:
                raise ArgumentError(
                    f"a value of shape {self.shape} cannot be broadcast to shape {shape}"
                )
            strides[-back] = self.strides[-back]
        return _native.Source(self.data, self.device, strides, self.stream, *self.type)
