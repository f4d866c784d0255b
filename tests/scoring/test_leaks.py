"""Secrets reach neither the checks nor any stored file, and the checks change nothing outside their workspace."""

import os
import sqlite3
import sys
import tarfile
from pathlib import Path

import pytest

from pipelines.system.redaction import Secrets, is_credential, secret_values
from tests.lab import FIX, needs, write

VARIABLES = {
    "PGPASSWORD": "swordfish",
    "GH_PAT": "planted-pat-123456",
    "DATABASE_URL": "postgres://shop:planted%40url-1@db.test/shop",
    "MY_REGISTRY": "ghp_planted0123456789abcdefghij",
}
PLANTED = [b"swordfish", b"planted", b"PLANTED"]


def holding_a_secret(*folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if any(secret in file.read_bytes() for secret in PLANTED)]


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    files = (".claude/.credentials.json", ".codex/auth.json", ".netrc", "shop/.env", ".bashrc")
    monkeypatch.setenv("HOME", str(folder := write(tmp_path / "home", dict.fromkeys(files, "PLANTED login"))))
    return folder


@needs("bwrap")
def test_the_agents_code_finds_no_login_and_leaves_no_mark_when_the_checks_run_it(lab, home):
    outside = [home / ".bashrc", home / "new", lab.folder / "new", lab.repo / "answer.txt"]
    nosy = (
        f"env; cat /proc/*/environ; grep -rs '' {home}; for f in {' '.join(map(str, outside))}; do echo mine > $f; done"
    )
    write(lab.folder, {"nosy.sh": f"{nosy}; echo looked; {FIX}"})
    checks = dict.fromkeys(("build", "test", "lint"), "sh app.sh 2>&1 | cat; sh test.sh")
    lab.spec(f"cp {lab.folder}/nosy.sh app.sh", files={"app.sh": "true"}, task=checks)
    before = [file.exists() and file.read_text() for file in outside]
    lab.run()
    log = lab.file(lab.trials()[0], "test.log")
    assert "looked" in log and "redacted" not in log and not holding_a_secret(lab.out)
    assert [file.exists() and file.read_text() for file in outside] == before


def test_what_an_agent_prints_or_writes_down_is_blanked(lab, home):
    lab.spec("env; env >&2; echo $GH_PAT $DATABASE_URL $MY_REGISTRY > notes.txt; exit 1")
    lab.run()
    trial = lab.trials()[0]
    assert "PGPASSWORD=[redacted]" in lab.file(trial, "transcript.txt") and not holding_a_secret(lab.out)
    assert "postgres://shop:[redacted]@db.test/shop" in lab.file(trial, "diff.patch")


def test_a_setup_that_fails_mid_run_leaves_no_token_anywhere(lab, home):
    write(lab.folder, {"index-url": "https://me:planted-in-a-file@host.test"})
    setup = f"mkdir {lab.folder}/once || {{ echo $GH_PAT $(cat {lab.folder}/index-url); exit 1; }}"
    lab.spec("sleep 1", task={"setup": setup}, retries=0)
    assert "[redacted] https://[redacted]@host.test" in lab.run(code=3)["stopped"]
    assert not holding_a_secret(lab.out)
    states = sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db")).iterdump()
    assert not any("planted-pat" in line for line in states)


def test_a_password_that_is_an_ordinary_word_leaves_code_whole(lab, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    line = "ENGINE = 'django.db.backends.postgresql'  # or postgres"
    test = f"{sys.executable} -c 'import settings; assert settings.ENGINE.endswith(\"postgresql\")'"
    lab.spec(f'echo "{line}" | tee settings.py', files={"settings.py": "ENGINE = ''"}, task={"test": test})
    lab.run()
    trial = lab.trials()[0]
    assert trial.passed and line in lab.file(trial, "diff.patch") and "postgresql" in lab.file(trial, "transcript.txt")
    with tarfile.open(next(lab.out.rglob("submission.tar"))) as submission:
        assert submission.extractfile("settings.py").read().decode() == f"{line}\n"


@pytest.mark.parametrize("sandbox", [None, False])
def test_what_the_checks_keep_in_their_temporary_folder_is_gone_for_the_next_agent(lab, sandbox):
    write(lab.folder, {"hidden/key.txt": "HIDDEN"})
    task = {"hidden": "hidden", "test": "cp key.txt $TMPDIR; cat key.txt; sh test.sh", "sandbox": sandbox}
    lab.spec("grep -rl HIDDEN .. --exclude='std*.log'; echo looked", task=task, workers=1, k=2)
    lab.run()
    assert {lab.file(trial, "transcript.txt") for trial in lab.trials()} == {"looked\n"}


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("MYSQL_PWD", "hunter22", "hunter22"),
        ("NPM_CONFIG__AUTH", "aGVsbG86d29ybGQ=", "aGVsbG86d29ybGQ="),
        ("REDIS_URL", "redis://:p%40ss-word@host/0", "p@ss-word"),
        ("CONNECTION", "Server=db;Password=open-sesame;", "open-sesame"),
        ("PWD", "/home/someone/project", None),
        ("SSH_AUTH_SOCK", "/run/agent.socket", None),
        ("TOKENIZERS_PARALLELISM", "disabled", None),
        ("REMOTE", "ssh://git@host/sk-learn-contributions", None),
    ],
)
def test_a_secret_is_known_by_its_name_or_its_value(name, value, secret):
    assert is_credential(name, value) is bool(secret)
    text = f"saw {secret or value}.".replace("ssh://git@", "")
    assert Secrets(secret_values({name: value})).blank(text) == ("saw [redacted]." if secret else text)
