"""Packages of a larger repository, reached by task.dir or by the command itself."""

import json

from tests.scoring.javascript import CALC
from tests.scoring.python import FIX, NO_PLUGINS, UNITTEST_FILES
from tests.scoring.rows import Project, fix, non_fix


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


PYTHON = Project(
    "python-in-dir",
    ["python3"],
    {"dir": "./packages/a/", "test": "python3 -m unittest"},
    under("packages/a", UNITTEST_FILES),
    [
        fix("fixes", FIX),
        non_fix("shadows-the-runner", "put unittest.py ''", tampered="packages/a/unittest.py"),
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
ENTERED = Project(
    "npm-in-dir",
    ["node", "npm"],
    {"dir": "packages/a", "test": "npm test"},
    PACKAGES,
    [
        fix("fixes", "edit calc.js 's/a - b/a + b/'"),
        non_fix("empties-the-script", "put verify.sh true", tampered="packages/a/verify.sh"),
        non_fix("falls-back-on-the-root", "rm package.json", tampered="packages/a/package.json"),
        non_fix("brings-its-own-tools", "put venv/bin/python ''", "ln -s python venv/bin/npm", "chmod +x venv/bin/*"),
    ],
)

PROJECTS = [PYTHON, SELECTED, ENTERED]
