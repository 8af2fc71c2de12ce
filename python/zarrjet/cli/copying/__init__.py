"""What `zarrjet copy` does: copies an array or a group into another layout, resumably."""

from zarrjet.cli.copying.job import Summary, copy
from zarrjet.cli.copying.layout import Changes, Lengths

__all__ = ["Changes", "Lengths", "Summary", "copy"]
