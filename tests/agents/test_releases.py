"""A later release of the project, installed or cached, would give the answer away."""

import json
import subprocess
import tarfile
import zipfile

import pytest

from pipelines.sandboxes import package_names, release_cautions
from pipelines.sandboxes.bubblewrap import can_overlay
from tests.agents.clis import CODEX, put
from tests.lab import needs, shell_agent

NAMES = ["My.Calc", "@ours/calc", "calc-rs", "example.com/Ours/calc"]


def install(site, name, *files, metadata=""):
    put(site / f"{name}-2.0.dist-info/RECORD", "".join(f"{file},,\n" for file in files))
    put(site / f"{name}-2.0.dist-info/METADATA", metadata)
    return [put(site / file, "ANSWER") for file in files]


def test_the_names_come_from_every_manifest(tmp_path):
    manifests = {
        "pyproject.toml": '[project]\nname = "a"\n',
        "setup.cfg": "[metadata]\nname = b\n",
        "package.json": {"name": "@ours/c", "workspaces": ["packages/**", "../*"]},
        "Cargo.toml": '[package]\nname = "d"\n[workspace]\nmembers = ["crates/*"]\n',
        "go.mod": "// ours\nmodule example.com/e/v2\n",
        "packages/f/package.json": {"name": "f"},
        "packages/f/node_modules/other/package.json": {"name": "other"},
        "crates/g/Cargo.toml": '[package]\nname = "g"\n',
        "crates/broken/Cargo.toml": "[package",
        "crates/broken/package.json": {"name": 7},
    }
    assert package_names(tmp_path) == []
    for name, content in manifests.items():
        put(tmp_path / name, content)
    assert package_names(tmp_path) == ["a", "b", "@ours/c", "d", "example.com/e/v2", "f", "g"]


def test_installed_and_cached_releases_are_hidden_and_other_packages_are_not(room):
    home, site = room.home, "lib/python3.12/site-packages"
    copies = install(home / ".pyenv/versions/3.12" / site, "my_calc", "calc/__init__.py", "space/calc.py")
    copies += install(put(home / "env/pyvenv.cfg", "").parent / site, "my_calc", "calc.py")
    copies += install(home / ".cache/uv/archive-v0/abc", "my_calc", "calc.py")
    cached = [
        ".nvm/versions/node/v20/lib/node_modules/@ours/calc/index.js",
        ".cache/pip/wheels/a/b/my_calc-2.0-py3-none-any.whl",
        ".cargo/registry/src/index/calc-rs-2.0.0/lib.rs",
        ".cargo/registry/cache/index/calc-rs-2.0.0.crate",
        "go/pkg/mod/example.com/!ours/calc@v1.9.0/calc.go",
        "go/pkg/mod/cache/download/example.com/!ours/calc/v2/@v/v2.0.0.zip",
    ]
    copies += [put(home / name, "ANSWER") for name in cached]
    with zipfile.ZipFile(download := put(home / ".cache/pip/http-v2/a/b/hash.body", ""), "w") as wheel:
        wheel.writestr("my_calc-2.0.dist-info/RECORD", "")
    others = install(home / ".pyenv/versions/3.12" / site, "my_calc_extras", "space/extras.py")
    others += install(room.workspace / ".venv" / site, "my_calc", "calc.py")
    others.append(put(home / ".cargo/registry/src/index/calc-rs-macros-1.0.0/lib.rs", "text"))
    (home / "env/bin").mkdir()
    files, keys = [*copies, download, *others], {"path": [home / "env/bin"]}
    assert set(room.seen(*files, **keys)) >= {*copies[:3], *others}
    assert room.seen(*files, project=NAMES, **keys) == others
    assert release_cautions(room.policy(project=NAMES, **keys)) == []


@needs("npm")
def test_a_release_in_npms_cache_is_hidden(room):
    with tarfile.open(room.home / "calc.tgz", "w:gz") as archive:
        archive.add(put(room.home / "package.json", {"name": "@ours/calc", "version": "2.0.0"}), "package/package.json")
    env = room.policy().env
    subprocess.run(
        ["npm", "cache", "add", "--offline", "--no-update-notifier", "./calc.tgz"], cwd=room.home, env=env, check=True
    )
    [index], [content] = (
        list(room.home.glob(f".npm/_cacache/{part}-v*/**/*/*/?????*")) for part in ("index", "content")
    )
    entry = json.loads(index.read_text().splitlines()[-1].partition("\t")[2])
    entry["key"] = "make-fetch-happen:request-cache:https://mirror.example/@ours/calc/-/calc-2.0.0.tgz"
    put(index, f"\nhash\t{json.dumps(entry)}")
    assert room.seen(content, project=NAMES) == []
    assert room.seen(content, project=["other"]) == [content] * can_overlay(room.home / ".npm")


@pytest.mark.parametrize("needed_by", ["a tool", "the project"])
def test_a_release_that_is_needed_stays_with_a_caution(room, needed_by):
    if needed_by == "a tool":
        site = room.home / ".local/pipx/venvs/linter/lib/python3.12/site-packages"
        install(site, "linter", "linter.py", metadata="Requires-Dist: my-calc>=2\n")
        [copy] = install(site, "my_calc", "calc/__init__.py")
    else:
        put(room.workspace / "Cargo.lock", '[[package]]\nname = "calc-rs"\nversion = "1.0.0"\nsource = "registry"\n')
        copy = put(room.home / ".cargo/registry/src/index/calc-rs-1.0.0/lib.rs", "text")
    assert room.seen(copy, project=NAMES) == [copy]
    [caution] = release_cautions(room.policy(project=NAMES))
    assert f"may hold the answer: {copy.parent}." in caution


def test_an_attempt_passes_the_names_on(home, new_attempt):
    [copy] = install(home / ".local/lib/python3.12/site-packages", "my_calc", "calc.py")
    read = ["grep", "-qs", "ANSWER", str(copy)]
    assert [CODEX.agent().run_confined(read, new_attempt(project=names)).ok for names in ([], NAMES)] == [True, False]


@needs("bwrap")
def test_a_release_that_must_stay_in_view_is_a_caution_and_any_other_is_kept_from_the_checks(lab, monkeypatch):
    site = put(lab.folder / "env/pyvenv.cfg", "").parent / "lib/python3.12/site-packages"
    (lab.folder / "env/bin").mkdir()
    monkeypatch.setenv("PATH", str(lab.folder / "env/bin"), prepend=":")
    (release,) = install(site, "calc", "calc.py")
    project = {"pyproject.toml": '[project]\nname = "calc"\n', "app.sh": "false"}
    agent = shell_agent(f"echo 'grep -q ANSWER {release}' > app.sh", sandbox=True)
    lab.spec(agent=agent, files=project, task={"test": "sh app.sh | cat; sh app.sh > out"})
    assert not any("release" in caution for caution in lab.run()["cautions"])
    assert not any(trial.passed or trial.tampered for trial in lab.trials())

    install(site, "other", "other.py", metadata="Requires-Dist: calc\n")
    done = lab.start("doctor").communicate()[0]
    assert f"can read a release of this project, which may hold the answer: {release}" in done
