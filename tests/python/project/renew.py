"""Renews signatures.txt and docs/reference/python.md. It records no break unless given --break."""

import sys

import reference
import signatures

if __name__ == "__main__":
    now = signatures.current()
    broken = list(signatures.breaks(signatures.parse(signatures.RECORD.read_text()), now))
    if broken and sys.argv[1:] != ["--break"]:
        sys.exit("\n".join(["These would break callers, so nothing was renewed:", *broken]))
    signatures.RECORD.write_text(signatures.render(now))
    reference.PAGE.write_text(reference.render())
