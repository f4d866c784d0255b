"""What a command in bubblewrap sees of the user's files."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pipelines.sandboxes import bubblewrap, places
from pipelines.system.files import remove
from pipelines.system.supervisor import shell
from tests.agents.clis import put, put_program
from tests.lab import needs

SECRET = "dummy-secret-0123456789"


def check_shared_stores(room, **keys):
    """The paths are those that Corepack 0.34, Yarn 4 and Gradle 9 read and write."""
    wrapper = ".gradle/wrapper/dists/gradle-9-bin/abc"
    read = [".cache/node/corepack/v1/yarn/4.9.2/yarn.js", ".yarn/berry/cache/other-npm-1.0.0-a.zip"]
    read += [f"{wrapper}/gradle-9/lib/a.jar", f"{wrapper}/gradle-9-bin.zip.ok"]
    written = [f"{wrapper}/gradle-9-bin.zip.lck", ".gradle/caches/journal-1/journal-1.lock", ".yarn/berry/cache/new"]
    for name in (*read, *written[:2], ".gradle/caches/modules-2/a.jar"):
        put(room.home / name, "text ")
    put(room.home / ".yarn/berry/cache/calc-npm-2.0.0-a.zip", "ANSWER")
    reading = f"cd; cat {' '.join(read)} $GRADLE_RO_DEP_CACHE/modules-2/a.jar; grep -Rhs ANSWER .yarn"
    writing = "; ".join(f"mkdir -p {Path(name).parent} && echo new > {name}" for name in written)
    for _ in range(2):
        assert room.run(f"{reading}; {writing}", project=["calc"], **keys).split() == ["text"] * 5
    room.run(f"cd; echo new > {read[0]}", **keys)
    assert not [file for name in (".gradle", ".yarn", ".cache") for file in changed_in(room.home / name)]


def changed_in(folder):
    return [file for file in folder.rglob("*") if file.is_file() and "new" in file.read_text()]


@pytest.fixture(params=["overlays", "no overlays"])
def either_bubblewrap(request, monkeypatch):
    if request.param == "no overlays":
        monkeypatch.setattr(bubblewrap, "can_overlay", lambda _: False)


def test_home_and_the_workspaces_neighbours_are_hidden_but_for_what_is_readable(room):
    names = ["other/.env", "clone/fix.py", "slots/0/pristine/a", "slots/0/logs/a", "slots/1/workspace/a", "go/src/a"]
    data = put(room.home / "data/a", "text")
    assert room.seen(*(put(room.home / name, "text") for name in names), data, readable=[data.parent]) == [data]


def test_the_accounts_home_and_other_users_are_hidden(room, monkeypatch):
    with tempfile.TemporaryDirectory(dir=Path(__file__).parent) as folder:  # /tmp is hidden anyway
        mine, theirs, public = (put(Path(folder, name, "a"), "text") for name in ("me", "users/you", "public"))
        monkeypatch.setattr(places, "account_home", lambda: mine.parent)
        monkeypatch.setattr(places, "all_homes", lambda: [theirs.parents[1]])
        assert room.seen(mine, theirs, public, readable=[Path(folder)]) == [public]


def test_what_is_written_to_home_lasts_for_one_scratch_folder(room):
    put(room.home / ".gitconfig", "[user]\nname = Ada\n")
    room.run("mkdir -p ~/.config/app && echo kept > ~/.config/app/a && git config --global user.name Bea")
    assert room.run("cat ~/.config/app/a; git config user.name") == "kept\nBea"
    assert room.run("test -e ~/.config/app || git config user.name", scratch="next") == "Ada"
    assert not (room.home / ".config").exists()


def test_a_user_without_a_home_gets_one(room):
    assert room.run("touch ~/a && echo written", env={"HOME": "/nonexistent"}) == "written"


def test_links_that_a_command_leaves_do_not_lead_the_next_one_out(room):
    put(room.home / ".config/pip/pip.conf", "[global]\n")
    (outside := room.home / "outside").mkdir()
    scratch = room.slot / "scratch"
    room.run(f"rm -rf ~/.config {scratch}/tmp; ln -s {outside} ~/.config; ln -sT {outside} {scratch}/tmp")
    assert room.run("touch /tmp/a && echo written") == "written"
    assert not list(outside.iterdir())


def test_toolchains_work_behind_shims_links_and_variables(room):
    home = room.home

    def tool(file, data):
        return put_program(home / file, f"#!/bin/sh\ncat {put(home / data, 'works ')}")

    def link(name, target):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).symlink_to(target)

    tool(".asdf/installs/a/1/bin/a", ".asdf/installs/a/1/data")
    put_program(home / ".asdf/shims/a", '#!/bin/sh\nexec "$HOME/.asdf/installs/a/1/bin/a"')
    link(".local/bin/b", tool("apps/b/bin/b", "apps/b/pyvenv.cfg"))
    tool("sdk/c-1/bin/c", "sdk/c-1/lib/data")
    link("sdk/current", "c-1")
    put_program(home / "bin/d", f"#!/bin/sh\nexec {tool('conda/bin/d', 'conda/conda-meta/data')}")
    tool(".local/bin/e", ".local/lib/python3.12/site-packages/e.py")
    tool("jdk/bin/f", "jdk/lib/jvm.cfg")
    (room.workspace / ".venv/bin").mkdir(parents=True)
    (room.workspace / ".venv/bin/python").symlink_to(tool("pythons/3/bin/python", "pythons/3/lib/python3.12/os.py"))
    env = {"JAVA_HOME": str(home / "jdk"), "SSL_CERT_FILE": str(put(home / "certificates/ours.pem", "works"))}
    path = [home / name for name in (".asdf/shims", ".local/bin", "sdk/current/bin", "bin")]
    output = room.run('a; b; c; d; e; $JAVA_HOME/bin/f; .venv/bin/python; cat "$SSL_CERT_FILE"', path=path, env=env)
    assert output.split() == ["works"] * 8


def test_a_folder_on_path_brings_only_its_programs(room):
    folders = [room.home / name for name in ("", "bin", ".local/bin", "project", "project/app/bin", "code/shims")]
    for number, folder in enumerate(folders):
        put_program(folder / f"tool{number}", "#!/bin/sh\necho works")
    names = ["notes", ".local/share/app/a", "project/.git/HEAD", "project/app/lib/a", "code/app/.git/HEAD"]
    names += ["lib/app/.git/HEAD", "history"]
    files = [put(room.home / name, "text") for name in names]
    (room.workspace / ".venv/bin").mkdir(parents=True)
    (room.workspace / ".venv/bin/python").symlink_to(files[0])
    env = {"HISTFILE": str(files[-1]), "PROJECT_ROOT": str(room.home / "project"), "PYTHONPATH": str(room.home)}
    assert room.run("; ".join(f"tool{number}" for number in range(6)), path=folders).split() == ["works"] * 6
    assert room.seen(*files, path=folders, env=env) == []


@needs("cargo")
@needs("node")
def test_the_machines_own_toolchains_run(room):
    env = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}
    assert room.finish(shell("python -c 'import ssl' && node -e 0 && cargo --version"), env=env).ok


@pytest.mark.usefixtures("either_bubblewrap")
def test_settings_come_without_their_tokens(room):
    mirror, login = "https://mirror.example/all", f"https://me:{SECRET}@mirror.example/all"
    settings = {
        ".npmrc": f"registry={mirror}\n//mirror.example/:_authToken={SECRET}\n_auth={SECRET}\n",
        ".yarnrc.yml": f"npmRegistryServer: {mirror}\nnpmAuthToken: {SECRET}\n",
        ".config/pip/pip.conf": f"[global]\nindex-url = {login}\n# {SECRET}\n",
        ".config/uv/uv.toml": f'[[index]]\nurl = "{login}"\n',
        ".nvm/versions/node/v20/etc/npmrc": f"registry={login}\n",
        ".config/go/env": f"GOPROXY={login}\n",
        ".condarc": f"channels:\n  - {mirror}/t/{SECRET}/ours\n",
        "dotfiles/cargo.toml": f'[registries.ours]\nindex = "{mirror}"\ntoken = """\n{SECRET}"""\n',
        ".m2/settings.xml": f'<settings xmlns="urn:m"><mirrors><mirror><url>{mirror}</url></mirror></mirrors>'
        f"<servers><server><password>{SECRET}</password></server></servers></settings>",
        ".gradle/gradle.properties": f"mirror={mirror}\nrepoPw={SECRET}\nsystemProp.http.proxyPassword={SECRET}\n",
        ".gradle/init.d/a.gradle": f"maven {{ url '{mirror}'; credentials {{ password '{SECRET}' }} }}",
        ".gitconfig": f'[url "{login}"]\ninsteadOf = ours:\n[http]\nextraHeader = {SECRET}\n[include]\npath = who\n',
    }
    tokens = [".cargo/credentials.toml", ".cargo/credentials", ".cache/huggingface/token", ".netrc", ".pypirc"]
    for name, text in (settings | dict.fromkeys(tokens, SECRET) | {"who": "[user]\nname = Ada\n"}).items():
        put(room.home / name, text)
    (room.home / ".cargo/config.toml").symlink_to("../dotfiles/cargo.toml")
    put_program(node := room.home / ".nvm/versions/node/v20/bin/tool", "")
    put(node.parents[1] / "include/node/node.h", "")
    names = " ".join(settings).replace("dotfiles/cargo.toml", ".cargo/config.toml")
    assert room.run(f"cd; grep -l {mirror} {names}", path=[node.parent]).split() == names.split()
    assert room.run(f"grep -rls {SECRET} ~; git config user.name", path=[node.parent]) == "Ada"
    assert room.run(f"grep -c {SECRET} ~/.npmrc", readable=[room.home / ".npmrc"], scratch="next") == "2"


@pytest.mark.usefixtures("either_bubblewrap")
def test_downloads_last_for_one_scratch_folder_and_never_reach_the_users_caches(room, tmp_path):
    names = [".cache/pip", ".npm", ".cargo/registry", "go/pkg/mod", ".m2/repository", ".gradle/caches", "../moved"]
    names += [".local/share/uv/tools"]  # which uvx locks
    folders = [put(room.home / name / "old", "text").parent.resolve() for name in names]
    unused = put(room.home / ".cargo/git/old", "text")
    new, env = [folder / "new" for folder in folders], {"UV_CACHE_DIR": str(tmp_path / "moved")}
    download = "; ".join(f"mkdir -p {file.parent} && echo text > {file}" for file in new)
    assert room.run(download, env=env, network=True) == ""
    assert room.seen(*new, unused, env=env) == [*new, unused]
    assert room.seen(*new, folders[2] / "old", env=env, scratch="next") == [folders[2] / "old"]
    assert not any(file.exists() for file in new)
    remove(room.slot / "scratch")


@pytest.mark.parametrize("network", [False, True])
def test_without_overlays_yarn_and_gradle_find_their_stores_and_can_lock_them(room, network, monkeypatch):
    monkeypatch.setattr(bubblewrap, "can_overlay", lambda _: False)
    check_shared_stores(room, network=network)


def test_a_cache_that_is_granted_or_in_the_workspace_keeps_what_is_written(room):
    granted, own = put(room.home / ".m2/repository/old", "").parent, put(room.workspace / "cache/old", "").parent
    room.run(f"touch {granted}/new {own}/new", env={"UV_CACHE_DIR": str(own)}, writable=[granted.parent])
    assert [(folder / "new").exists() for folder in (granted, own)] == [True, True]


@pytest.mark.parametrize(
    ("argv", "code"), [(["no-such-program"], 127), (shell("no-such-program"), 127), (shell("kill -SEGV $$"), 139)]
)
def test_a_failure_has_the_status_that_a_shell_gives(room, argv, code):
    assert room.finish(argv).code == code


def test_a_timeout_leaves_no_process(room):
    marker = f"9{os.getpid()}.5"
    finished = room.finish(shell(f"trap '' INT; setsid sleep {marker} & echo started; sleep {marker}"), timeout=1)
    assert (finished.timed_out, room.log.read_text()) == (True, "started\n")
    assert subprocess.run([shutil.which("pgrep"), "-f", f"sleep {marker}"], capture_output=True).stdout == b""


@pytest.mark.usefixtures("either_bubblewrap")
def test_an_open_view_reads_all_but_logins_and_keeps_no_write(room):
    names = ["other/.env", ".npmrc", ".ssh/id", ".aws/credentials", ".codex/auth.json", "hidden/a"]
    files = [put(room.home / name, "_authToken=text") for name in names]
    keys = {"open_view": True, "unreadable": [room.home / "hidden"]}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/socket")
        listener.listen()
        shared = put(Path(folder, "a"), "text")
        assert room.seen(*files, shared, **keys) == [*files[:2], shared]
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/socket')"
        assert room.finish([sys.executable, "-c", connect], **keys).ok
        assert room.run(f"rm -f {shared} {files[0]} 2>&-; touch ~/new {folder}-new here && echo ran", **keys) == "ran"
        assert [path.exists() for path in (shared, files[0], room.workspace / "here")] == [True] * 3
        assert not (room.home / "new").exists()
        assert not Path(f"{folder}-new").exists()
    assert room.seen(*files) == []
