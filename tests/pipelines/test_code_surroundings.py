"""The code of `lever=function` and `lever=ref` runs in a sandbox, and both arms find the same around them."""

import compileall
import json
import os
import socket
import sys
import venv
from contextlib import ExitStack

import pytest

from pipelines.authoring.existing import as_loaded
from pipelines.errors import InputError
from pipelines.graders import surroundings
from pipelines.plan import make_plan
from pipelines.store import TrialFolders
from pipelines.trials import OpenTrial, open_harness
from pipelines.trials.code import rehearsal
from scorers.trial import TrialKey
from tests.lab import commit, needs, write

pytestmark = needs("bwrap")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setattr(rehearsal, "CONFIRMATIONS", 1)  # the code here does the same every time
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {".ssh/id": "login"})))
    return tmp_path / "home/repo"


def run(folder, baseline, candidate, expected=1, *, rounds=1, kind="function", **task):
    """The preflight's cautions and the trials, without Prefect."""
    lever = {"kind": kind, "baseline": baseline, "candidates": [candidate]}
    task = {"cases": [{"id": "a", "input": 1, "expected": expected}], **task}
    plan = make_plan(as_loaded({"workers": 1, "lever": lever, "task": task}, folder / "leverlab.yaml"))
    with open_harness(plan) as harness:
        harness.freeze_inputs()
        cautions, trials = harness.check_tools() + harness.check_cases().cautions, []
        for key in (TrialKey("a", arm.name, number) for number in range(rounds) for arm in plan.arms):
            with ExitStack() as cleanup:
                trials.append(harness.provision(OpenTrial(key, TrialFolders(harness.root), cleanup)).run().score())
    return cautions, trials


def answers(*arguments, **keys):
    return [json.loads(trial.answer) if trial.answer else trial.detail for trial in run(*arguments, **keys)[1]]


def refusal(*arguments, **keys):
    with pytest.raises(InputError) as refused:
        run(*arguments, **keys)
    return str(refused.value)


@pytest.mark.parametrize("arm", ["f.py:f", "HEAD:f.py:f", [sys.executable, "f.py"]])
def test_code_finds_no_secret_no_login_and_nothing_of_the_last_trial(repo, monkeypatch, arm):
    code = f"""
        import contextlib, json, os, socket
        def f(_):
            found = [name for name in ("SHOP_TOKEN", "GIVEN") if name in os.environ]
            found += filter(os.path.exists, [os.path.expanduser("~/.ssh/id"), ".env"])
            for path in ("left", "/tmp/left", "/dev/shm/left", os.path.expanduser("~/left"), "{repo}/left"):
                found += [path] * os.path.exists(path)
                with contextlib.suppress(OSError):
                    open(path, "w").close()
            open(__file__ + ".cache", "x").close()
            with socket.socket() as server:
                server.bind(("127.0.0.1", int(os.environ["GIVEN"])))
                server.listen()
                client = socket.create_connection(server.getsockname())
                server.accept()[0].close()
                client.close()
            return found
        if __name__ == "__main__":
            print(json.dumps(f(0)))
    """
    commit(repo, {"f.py": code, ".gitignore": ".env", ".env": "KEY=1"})
    monkeypatch.setenv("SHOP_TOKEN", "a-planted-secret")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        env = {"GIVEN": str(taken.getsockname()[1])}
        assert answers(repo, arm, arm, ["GIVEN"], rounds=2, env=env) == [["GIVEN"]] * 4
    assert not list(repo.parent.rglob("left")) and not list(repo.glob("*.cache"))


@pytest.mark.parametrize("place", ["/tmp/left", "/dev/shm/left", "left", "../.cache/left"])
def test_any_one_trace_is_gone_by_the_next_trial(repo, monkeypatch, place):
    monkeypatch.delenv("XDG_CACHE_HOME")
    place = place.replace("..", str(write(repo.parent, {".cache/kept": ""})))
    write(repo, {"f.py": f"def f(_): return len(open({place!r}, 'x').name) > 0"})
    assert answers(repo, "f.py:f", "f.py:f", True) == [True, True]


def test_trials_that_leave_no_trace_share_a_sandbox(repo):
    write(repo, {"f.py": "import os\ndef f(_): return os.getpid()", "../.npm/kept": ""})
    pids = answers(repo, "f.py:f", "f.py:f", rounds=2)
    assert pids == sorted(set(pids))  # each new sandbox would number its processes from 1


def test_a_link_in_place_of_the_output_is_not_followed(repo):
    script = f"out=$(readlink /proc/$$/fd/1); ln -sf {repo.parent}/.ssh/id $out"
    assert [trial.answer for trial in run(write(repo, {"a": ""}), ["sh", "-c", script], ["cat"])[1]] == ["", "1"]


@pytest.mark.parametrize(
    ("body", "said", "key"),
    [
        ("return int('SHOP_TOKEN' in os.environ)", "task.env: {{SHOP_TOKEN: null}}", "env"),
        ("return int(open('{data}/n').read())", "task.readable=[{data}/n]", "readable"),
        ("return int(os.path.exists('{data}/n'))", "task.readable=[{data}]", "readable"),
        ("return int(open('../data/n').read())", "task.readable=[{data}/n]", "readable"),
        ("return open('{data}/n', 'w').write('1')", "task.writable", "writable"),
        ("return int(socket.socket().connect_ex(('127.0.0.1', {port})) == 0)", "task.network=true", "network"),
    ],
)
def test_an_arm_that_only_the_sandbox_breaks_is_refused_with_the_key_that_mends_it(repo, monkeypatch, body, said, key):
    data = write(repo.parent.parent / "work/data", {"n": "1"})
    for name in ("SHOP_TOKEN", "OTHER_TOKEN"):
        monkeypatch.setenv(name, "a-planted-secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import os, socket\ndef old(_): return 1\ndef new(_): {body}"
        project = write(data.parent / "project", {"f.py": code.format(data=data, port=server.getsockname()[1])})
        assert said.format(data=data.parent if "exists" in body else data) in refusal(project, "f.py:old", "f.py:new")
        mend = {"env": {"SHOP_TOKEN": None}, "network": True}.get(key, [str(data)])
        assert answers(project, "f.py:old", "f.py:new", **{key: mend}) == [1, 1]


def test_a_function_that_swallows_a_refused_write_is_refused(repo):
    code = f"def f(_):\n  try: return open('{repo}/out', 'w').write('1')\n  except OSError: return 0"
    assert f"task.writable=[{repo}]" in refusal(write(repo, {"f.py": code}), "f.py:f", "f.py:f")


def test_an_absolute_path_in_a_command_leads_to_each_refs_own_file(repo):
    commit(repo, {"n": "0"})
    assert answers(write(repo, {"n": "1"}), "HEAD", "WORKTREE", kind="ref", run=f"cat {repo}/n") == [0, 1]


def test_code_that_is_wrong_or_random_is_scored_and_not_refused(repo, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-planted-secret")
    write(repo, {"f.py": "import random\ndef old(_): return random.random()\ndef new(_): return open('/no/such/file')"})
    assert [trial.status for trial in run(repo, "f.py:old", "f.py:new")[1]] == ["completed", "crashed"]


@pytest.mark.parametrize(("ignored", "confined"), [("", True), ("data/", True), ("data/", False)])
def test_a_file_that_git_does_not_track_wins_nothing(repo, monkeypatch, ignored, confined):
    if not confined:
        monkeypatch.setattr(surroundings, "machine_fault", lambda: "there is none.")
    commit(repo, {"f.py": "import os\ndef f(_): return int(os.path.exists('data/n'))", ".gitignore": ignored})
    write(repo, {"data/n": "1", "notes.txt": ""})
    assert f"task.readable=[{repo}/data]" in refusal(repo, "HEAD:f.py:f", "f.py:f")
    cautions, trials = run(repo, "HEAD:f.py:f", "f.py:f", readable=["data"])
    assert [trial.passed for trial in trials] == [True, True] and ("all of your rights" in str(cautions)) != confined


@pytest.mark.parametrize("baseline", ["HEAD:shop/f.py:f", "shop/f.py:f"])
def test_both_arms_have_the_same_bytecode_folder_python_and_hashes(repo, baseline):
    code = """
        import os, sys
        def f(_):
            from . import lazy
            return [os.path.exists(lazy.__cached__), os.path.basename(os.getcwd()), sys.prefix, hash("a")]
    """
    commit(repo, {"svc/shop/f.py": code, "svc/shop/lazy.py": "", "svc/shop/__init__.py": ""})
    venv.create(repo / "svc/.venv", symlinks=True)
    compileall.compile_dir(repo / "svc/shop", quiet=1)
    old, new = answers(write(repo / "svc", {"data": ""}), baseline, "shop/f.py:f", readable=["data"])
    assert old == new and new[:3] == [False, "svc", str(repo / "svc/.venv")]


def test_arms_with_workspaces_of_their_own_get_a_new_memory_layout_for_each_trial(repo):
    commit(repo, {"f.py": "def f(_): return [id(f), id(None)]"})
    _, trials = run(repo, "HEAD:f.py:f", "f.py:f", rounds=2)
    assert len({trial.answer for trial in trials}) == 4


def test_a_function_that_raises_is_timed_by_its_call(repo):
    code = """
        import time
        time.sleep(0.1)
        def f(_): raise ValueError(time.monotonic() - LOADING)
        LOADING = time.monotonic() - 0.1
    """
    for trial in run(write(repo, {"f.py": code}), "f.py:f", "f.py:f")[1]:
        assert trial.status == "crashed" and trial.seconds < float(trial.detail.split()[1])


FINDER = """
    import importlib.util, sys
    MAPPING: dict[str, str] = {{'shop': {path!r}}}
    class Finder:
        def find_spec(name, *_):
            if name in MAPPING:
                return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
    def install(): sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize(
    ("package", "by_hook", "on_path"),
    [("packages/core/src/shop", False, False), ("packages/core/src/shop", True, True), ("lib", True, False)],
)
def test_each_ref_imports_its_own_code_despite_an_editable_install(repo, monkeypatch, package, by_hook, on_path):
    commit(repo, {f"{package}/__init__.py": "N = 0", ".gitignore": ".venv"})
    write(repo, {f"{package}/__init__.py": "N = 1"})
    venv.create(environment := repo.parent / "envs/shop" if on_path else repo / ".venv", symlinks=True)
    hook = {
        "shop.pth": "import shop_finder; shop_finder.install()",
        "shop_finder.py": FINDER.format(path=str(repo / package)),
    }
    write(
        next(environment.glob("lib/*/site-packages")), hook if by_hook else {"shop.pth": str((repo / package).parent)}
    )
    if on_path:
        monkeypatch.setenv("PATH", f"{environment}/bin:{os.environ['PATH']}")
    command = "python -c 'import shop; print(shop.N)'"
    assert answers(repo, "HEAD", "WORKTREE", kind="ref", run=command, rounds=2) == [0, 1, 0, 1]


@needs("node")
@pytest.mark.parametrize("way", ["node_modules", "NODE_PATH", "PATH"])
def test_each_ref_runs_its_own_code_despite_a_link_to_the_checkout(repo, monkeypatch, way):
    script = "#!/usr/bin/env node\nconsole.log({})"
    write(repo, {"core/index.js": script.format(0)}).joinpath("core/index.js").chmod(0o755)
    commit(repo, {".gitignore": "node_modules"})
    write(repo, {"core/index.js": script.format(1)})
    folder = repo / way if way == "node_modules" else repo.parent / "global"
    (folder / "@shop").mkdir(parents=True)
    (folder / "@shop/core").symlink_to(os.path.relpath(repo / "core", folder / "@shop"))
    (folder / "shop").symlink_to(repo / "core/index.js")
    monkeypatch.setenv(way, f"{folder}:{os.environ.get(way, '')}")
    command = "shop" if way == "PATH" else """node -e 'require("@shop/core")'"""
    task = {"readable": [way]} if way == "node_modules" else {}
    assert answers(repo, "HEAD", "WORKTREE", kind="ref", run=command, rounds=2, **task) == [0, 1, 0, 1]
    assert (folder / "@shop/core").resolve() == repo / "core"
