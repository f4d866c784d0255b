"""What a workspace keeps of its repository's history."""

import pytest

from pipelines.workspaces.history import Checkout, Withheld, export
from tests.lab import commit, git


@pytest.mark.parametrize("withheld", [(), ("answers.txt",)])
def test_a_workspace_has_the_tags_up_to_its_base_and_nothing_that_they_say(tmp_path, withheld):
    repo, workspace = tmp_path / "repo", tmp_path / "workspace"
    commit(repo, {"a": "1"})
    git(repo, "tag", "-a", "v1", "-m", "LATER: the fix is in parse()")
    git(repo, "tag", "light")
    commit(repo, {"a": "2"})
    commit(repo, {"answers.txt": "withheld"})
    git(repo, "tag", "-a", "inner", "-m", "LATER")
    git(repo, "tag", "-a", "v2", "inner", "-m", "LATER")
    git(repo, "tag", "-d", "inner")
    git(repo, "tag", "with-careful")
    base = commit(repo, {"a": "3"})
    commit(repo, {"a": "LATER"})
    git(repo, "tag", "-a", "v3", "-m", "LATER")
    git(repo, "tag", "blob", "HEAD:a")
    export(Checkout(str(repo), base), Withheld(tuple(str(repo / name) for name in withheld), ("careful",)), workspace)
    assert git(workspace, "tag").split() == ["light", "v1", "v2"]
    assert git(workspace, "describe").startswith("v2-1-g") and git(workspace, "describe", "v1^{}") == "v1"
    objects = git(workspace, "cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)")
    texts = [git(workspace, "cat-file", "-p", line.split()[0]) for line in objects.splitlines()]
    assert "LATER" not in str(texts) and ("withheld" in texts) == (not withheld)
    assert not git(workspace, "fsck", "--unreachable")


def test_a_file_renamed_by_case_survives_a_rewrite_where_git_ignores_case(tmp_path, monkeypatch):
    repo, workspace = tmp_path / "repo", tmp_path / "workspace"
    commit(repo, {"readme.md": "text", "NOTES.md": "notes", "answers.txt": "withheld"})
    base = commit(repo, {"readme.md": None, "README.md": "text", "NOTES.md": None, "notes.md": "notes"})
    for name, value in {"COUNT": "1", "KEY_0": "core.ignorecase", "VALUE_0": "true"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    export(Checkout(str(repo), base), Withheld((str(repo / "answers.txt"),)), workspace)
    assert git(workspace, "ls-files").split() == ["README.md", "notes.md"]
