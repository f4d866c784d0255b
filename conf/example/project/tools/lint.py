"""Refuses long lines and leftover print calls in the library."""

import sys
from pathlib import Path

problems = [
    f"{file}:{number}: {'print call' if 'print(' in line else 'line over 100 characters'}"
    for file in sorted(Path("invoicing").glob("*.py"))
    for number, line in enumerate(file.read_text().splitlines(), start=1)
    if "print(" in line or len(line) > 100
]
sys.exit("\n".join(problems) or 0)
