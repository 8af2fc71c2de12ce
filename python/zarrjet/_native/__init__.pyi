# The bindings of zarrjet.hpp. Enumerations, addresses and stream handles are plain integers.
# Empty strides mean C order.

from . import cufile as cufile
from ._buffer import *  # noqa: F403
from ._context import *  # noqa: F403
from ._keys import *  # noqa: F403
from ._node import *  # noqa: F403
from ._store import *  # noqa: F403
from ._view import *  # noqa: F403

CPU: int

def version() -> str: ...
def current_device() -> int: ...
