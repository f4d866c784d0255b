"""What a run prints: its progress, and the summary at its end."""

from reports.terminal.progress import Progress
from reports.terminal.summary import print_result, print_sweep

__all__ = ["Progress", "print_result", "print_sweep"]
