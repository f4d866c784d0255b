"""What the drafting commands say. Commit messages and test data pass through here, so control characters do not."""

import sys

from reports.formats import printable


def say(*lines: str) -> None:
    print(printable("\n".join(lines)), flush=True)


def tell(*lines: str) -> None:
    """Progress and questions, on stderr."""
    print(printable("\n".join(lines)), file=sys.stderr, flush=True)
