"""Small monorepos that need no registry. In each, the test of `app` passes once a fix is made in `lib`."""

import json
from typing import NamedTuple


class Monorepo(NamedTuple):
    files: dict[str, str]
    fix: dict[str, str]
    test: str  # the file


def package(name, **keys):
    return json.dumps({"name": name, "version": "1.0.0", **keys}, indent=2) + "\n"  # as Yarn would rewrite it


def node(version, **root):
    """`app` imports what `lib` builds. The tests of `broken` always fail."""
    scripts = {"build": "cp source.js built.js", "prepare": "cp source.js built.js"}
    files = {
        ".gitignore": "node_modules\nbuilt.js\n.yarn\n.pnp.*\n",
        "package.json": package("root", private=True, workspaces=["packages/*"], **root),
        "packages/lib/package.json": package("lib", main="built.js", scripts=scripts),
        "packages/lib/source.js": "module.exports = 1;\n",
        "packages/an app/package.json": package("app", scripts={"test": "node --test"}, dependencies={"lib": version}),
        "packages/an app/a.test.js": 'require("node:test")("two", () => require("assert").equal(require("lib"), 2));\n',
        "packages/broken/package.json": package("broken", scripts={"test": "exit 1"}),
    }
    return Monorepo(files, {"packages/lib/source.js": "module.exports = 2;\n"}, "packages/an app/a.test.js")


NPM = node("*")
BERRY = node("workspace:*", packageManager="yarn@4.19.0")
PNPM = node("workspace:*")
PNPM.files["pnpm-workspace.yaml"] = "packages: ['./packages/*/']\n"

CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
CARGO = Monorepo(
    {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[workspace]\nmembers = ["crates/app", "crates/broken"]\nresolver = "2"\n',
        "crates/lib/Cargo.toml": CRATE.format("lib"),
        "crates/lib/src/lib.rs": "pub const N: u8 = 1;\n",
        "crates/app/Cargo.toml": CRATE.format("app") + '[dependencies]\nlib = { path = "../lib" }\n',
        "crates/app/src/lib.rs": "",
        "crates/app/tests/two.rs": "#[test]\nfn two() {\n    assert_eq!(lib::N, 2);\n}\n",
        "crates/broken/Cargo.toml": CRATE.format("broken"),
        "crates/broken/src/lib.rs": "#[test]\nfn broken() {\n    panic!();\n}\n",
    },
    {"crates/lib/src/lib.rs": "pub const N: u8 = 2;\n"},
    "crates/app/tests/two.rs",
)

GO_TEST = (
    'package {}\n\nimport (\n\t"testing"\n\n\t"x.test/lib"\n)\n\nfunc TestN(t *testing.T) {{\n\tif lib.N != {} {{\n'
)
GO_TEST += "\t\tt.Fail()\n\t}}\n}}\n"
GO = Monorepo(
    {
        "go.work": "go 1.19\n\nuse (\n\t./app // the program\n\t./lib\n)\nuse ./broken\n",
        **{f"{name}/go.mod": f"module x.test/{name}\n\ngo 1.19\n" for name in ("app", "lib", "broken")},
        "lib/lib.go": "package lib\n\nconst N = 1\n",
        "app/app.go": "package app\n",
        "app/app_test.go": GO_TEST.format("app", 2),
        "broken/broken_test.go": GO_TEST.format("broken", 0),
    },
    {"lib/lib.go": "package lib\n\nconst N = 2\n"},
    "app/app_test.go",
)
