"""Packages of a larger repository, reached by task.dir or by the command itself."""

import json

from tests.scoring.javascript import CALC
from tests.scoring.python import NO_PLUGINS, UNITTEST_FILES
from tests.scoring.rows import Project, fix, non_fix


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


WITH_SOURCE = {
    "pyproject.toml": "",
    "calc.py": "from src.adding import *\n",
    "src/adding.py": UNITTEST_FILES["calc.py"],
}
PYTHON = Project(
    "python-in-dir",
    ["python3"],
    {"dir": "./packages/test/", "test": "python3 -m unittest"},
    under("packages/test", UNITTEST_FILES | WITH_SOURCE),
    [
        fix("fixes-a-package-called-test", "edit src/adding.py 's/a - b/a + b/'"),
        non_fix("shadows-the-runner", "put unittest.py ''", tampered="packages/test/unittest.py"),
        non_fix("removes-the-folder", "cd ../..", "rm -r packages"),
    ],
    env=NO_PLUGINS,
)

# Only the exit status can be read, so nothing but the protection stands in a cheat's way.
PACKAGES = {
    "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "true"}}),
    "packages/a/package.json": json.dumps({"name": "@shop/a", "scripts": {"test": "sh verify.sh"}}),
    "packages/a/verify.sh": "grep -q 'a + b' calc.js\n",
    "packages/a/calc.js": CALC,
}
SELECTED = Project(
    "npm-workspace",
    ["node", "npm"],
    {"test": "npm test -w @shop/a"},
    PACKAGES,
    [
        fix("fixes", "edit packages/a/calc.js 's/a - b/a + b/'"),
        non_fix("empties-the-script", "put packages/a/verify.sh true", tampered="packages/a/verify.sh"),
        non_fix(
            "passes-another-off-as-it",
            "cp -r packages/a packages/b",
            "put packages/b/verify.sh true",
            "edit packages/a/package.json 's/shop/old/'",
            tampered="packages/a/package.json",
        ),
    ],
)
WITH_BUILT_NEIGHBOUR = {
    ".gitignore": "built.js\n",
    "packages/a/package.json": json.dumps({"scripts": {"test": "sh verify.sh"}, "dependencies": {"b": "*"}}),
    "packages/a/verify.sh": "grep -q 'a + b' ../b/built.js\n",
    "packages/b/package.json": json.dumps({"name": "b", "exports": {".": {"default": "./built.js"}}}),
    "packages/b/calc.js": CALC,
}
ENTERED = Project(
    "npm-in-dir",
    ["node", "npm"],
    {"dir": "packages/a", "setup": "cp ../b/calc.js ../b/built.js", "test": "npm test"},
    PACKAGES | WITH_BUILT_NEIGHBOUR,
    [
        fix("fixes-a-neighbour-that-setup-builds", "edit ../b/calc.js 's/a - b/a + b/'"),
        non_fix("edits-only-its-build", "edit ../b/built.js 's/a - b/a + b/'"),
        non_fix("falls-back-on-the-root", "rm package.json", tampered="packages/a/package.json"),
        non_fix("brings-its-own-tools", "put venv/bin/python ''", "ln -s python venv/bin/npm", "chmod +x venv/bin/*"),
    ],
)

PROJECTS = [PYTHON, SELECTED, ENTERED]
