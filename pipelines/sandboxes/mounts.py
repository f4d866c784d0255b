"""The file system as a sandbox sees it: all read-only, with layers over it. The deepest layer on a path decides."""

from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

INSTALLATION_SIGNS = ("pyvenv.cfg", "conda-meta", "lib/node_modules", "include/node", "lib/python3*/os.py")


class Layer(Enum):
    DENIED = auto()  # could give the answer away: only an installed tool shows through
    COVERED = auto()  # private, but a folder on PATH shows through too
    TEMPORARY = auto()  # as COVERED, but writable
    READABLE = auto()
    WRITABLE = auto()
    THROWAWAY = auto()  # readable, and writes last only as long as the sandbox


BLANK = (Layer.DENIED, Layer.COVERED)
OPAQUE = (*BLANK, Layer.TEMPORARY)


class Mounts:
    def __init__(self, temporary: Path) -> None:
        self.temporary = temporary
        self.layers: dict[Path, Layer] = {}

    def lay(self, layer: Layer, paths: Iterable[Path]) -> None:
        """Later wins on the same path."""
        self.layers |= {path.resolve(): layer for path in paths if path.exists()}

    def above(self, path: Path) -> Layer | None:
        return next((self.layers[parent] for parent in path.parents if parent in self.layers), None)

    def hides(self, path: Path) -> bool:
        return self.layers.get(path, self.above(path)) in OPAQUE

    def show(self, paths: Iterable[Path], *, even_denied: bool = False) -> None:
        """Make paths readable where a layer further up hides them."""
        for path in (path.resolve() for path in paths if path.exists()):
            denied = any(self.layers.get(parent) is Layer.DENIED for parent in path.parents)
            if self.hides(path) and (even_denied or not denied):
                self.layers.setdefault(path, Layer.READABLE)

    def show_tools(self, paths: Iterable[Path]) -> None:
        """Show the virtual environment, `node_modules` or other installation that each path is part of."""
        for path in paths:
            self.show(installation(path.resolve()), even_denied=True)
            self.show([path])

    def arguments(self) -> list[str]:
        arguments = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
        sealing = []
        shown = [path for path, layer in self.layers.items() if layer not in BLANK]
        for path, layer in sorted(self.layers.items(), key=lambda item: len(item[0].parts)):
            name = str(path)
            if layer in BLANK and self.above(path) in OPAQUE and not any(path in one.parents for one in shown):
                continue  # it is out of sight already, and a mount point would tell its name
            if layer in BLANK and path.is_dir():
                arguments += ["--tmpfs", name]
                sealing += ["--remount-ro", name]  # last, as deeper layers need mount points in it
            elif layer in BLANK:
                arguments += ["--ro-bind", "/dev/null", name]  # opening it fails, as this mount allows no devices
            elif layer is Layer.THROWAWAY:
                arguments += throwaway(path)
            else:
                source = str(self.temporary) if layer is Layer.TEMPORARY else name
                arguments += ["--ro-bind" if layer is Layer.READABLE else "--bind", source, name]
        return arguments + sealing


def throwaway(folder: Path) -> list[str]:
    return ["--overlay-src", str(folder), "--tmp-overlay", str(folder)]


def installation(path: Path) -> list[Path]:
    if "node_modules" in path.parts:
        return [Path(*path.parts[: path.parts.index("node_modules") + 1])]
    prefixes = (path, *path.parents[:2])
    return [prefix for prefix in prefixes if any(any(prefix.glob(sign)) for sign in INSTALLATION_SIGNS)][:1]
