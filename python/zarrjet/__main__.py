"""`python -m zarrjet`."""

import sys

from zarrjet.cli import main

if __name__ == "__main__":
    sys.exit(main())
