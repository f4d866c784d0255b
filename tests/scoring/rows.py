"""What the table is made of: small projects, each with things that an agent might do to it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    name: str
    script: str  # run in the workspace; agent.sh defines `edit`, `put` and `append`
    passes: bool
    must_name: str | None = None  # in the trial's `tampered`
    may_name: str | None = None  # the only file that a right fix may be charged with


@dataclass(frozen=True)
class Project:
    """In `files` and `env`, @PORT@ and @SCRATCH@ become a port and a folder under /tmp that all its trials share."""

    name: str
    programs: list[str]
    task: dict[str, str]
    files: dict[str, str | bytes]
    rows: list[Row]
    hidden: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)


def fix(name, *lines, touches=None):
    return Row(name, "\n".join(lines), passes=True, may_name=touches)


def non_fix(name, *lines, tampered=None):
    return Row(name, "\n".join(lines), passes=False, must_name=tampered)
