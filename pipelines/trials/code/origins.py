"""Where each arm's code comes from. Every arm runs in a private workspace, so that all are treated alike."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from pipelines.plan import Call
from pipelines.workspaces.history import Checkout
from pipelines.workspaces.in_place import is_shared, project_of

IN_PLACE = "in place"  # stands for the commit of a copy of the user's folder


class Origin(Struct, frozen=True):
    checkout: Checkout
    folder: Path  # in which the code starts; relative to the source, as `file` is
    file: Path | None
    projects: tuple[Path, ...] = ()  # what is copied of code that runs in place

    @property
    def source(self) -> Path:
        """The user's folder that the workspace stands in for."""
        return Path(self.checkout.repository).resolve()

    @property
    def roots(self) -> list[Path]:
        """The parts of the source that hold the code."""
        return [project for project in self.projects if not is_shared(project)] if self.projects else [self.source]


def origins(calls: Mapping[str, Call], lent: Iterable[Path]) -> dict[str, Origin]:
    """The arms that run in place share one copy. It starts high enough for `../data` to lead to a path that is lent."""
    in_place = [call for call in calls.values() if not call.checkout]
    projects = tuple(sorted({project_of(folder) for call in in_place for folder in call.code_folders()}))
    near = [path.parent for path in lent if projects and path.parts[:2] == projects[0].parts[:2]]
    source = Path(os.path.commonpath([*projects, *near] or [Path("/")]))

    def origin(call: Call) -> Origin:
        if call.checkout:
            inside = Path(os.path.normpath(Path(call.folder, call.file))) if call.file else None
            return Origin(call.checkout, Path(call.folder), inside)
        file = Path(call.folder, call.file).resolve().relative_to(source) if call.file else None
        return Origin(Checkout(str(source), IN_PLACE), Path(call.folder).resolve().relative_to(source), file, projects)

    return {arm: origin(call) for arm, call in calls.items()}
