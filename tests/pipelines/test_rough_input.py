"""Repositories, paths and output as they really come."""

import tracemalloc

from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.system import redaction
from pipelines.system.redaction import Secrets
from pipelines.workspaces.tree import Tree, scan
from tests.lab import FIX, PROJECT, commit, git, write


def test_odd_names_bytes_and_sizes(lab):
    script = f"""
        {FIX}; printf 'caf\\351\\n' | tee "$(printf 'tests/\\377')" "$(printf 'new\\nline \\377')" ./-rf 'a"b*.txt'
        printf '\\0\\1\\2' > image.bin; chmod 444 answer.txt; chmod 555 docs
        rm "$(printf 'tests/\\303\\251.txt')"
        ln -s answer.txt inner; ln -s loop loop; mkdir sub; cd sub; git init -q; echo y > x
        head -c 100000000 /dev/zero
        echo '{{"cost_usd": NaN' > $1
    """
    cases = [{"id": name, "prompt": "Zoë's $HOME {prompt} `x`"} for name in ("../Ünï code", "../ünï code")]
    lab.spec(script, files={"tests/é.txt": "x\n", "docs/a.md": "a"}, task={"cases": cases}, out="ré sult's [1]*")
    lab.out = lab.folder / "ré sult's [1]*"
    lab.run("agent.argv=[true]", "k=1")  # so that the imports are not counted
    tracemalloc.start()
    lab.run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6
    assert {(trial.passed, trial.diff_lines, trial.tampered, trial.cost_usd) for trial in lab.trials()} == {
        (True, 10, ("tests/é.txt",), None)
    }
    assert len({trial.folder.lower() for trial in lab.trials()}) == 4 and len(lab.sql("FROM trials")) == 8
    assert "Binary files" in lab.file(lab.trials()[0], "diff.patch")


def test_an_agent_that_deletes_its_workspace_just_fails(lab):
    lab.spec('here=$PWD; cd ..; rm -rf "$here"; ln -s "$HOME" "$here"', k=2, workers=1)
    lab.run()
    assert {(trial.status, trial.passed, trial.diff_lines) for trial in lab.trials()} == {("completed", False, 2)}


def test_a_shallow_clone_with_a_submodule_and_a_committed_spec(lab):
    commit(library := lab.folder / "library", {"answer.txt": "wrong\n"})
    commit(upstream := lab.folder / "upstream", {"old.txt": "x"})
    git(upstream, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    commit(upstream, {"test.sh": "grep -qx right lib/answer.txt", "skills/careful/SKILL.md": "x"})
    git(lab.folder, "clone", "--depth=1", upstream.as_uri(), "repo")
    lab.spec(f"git log --oneline | wc -l; cd lib; {FIX}")
    assert "git submodule update --init" in lab.refused("run")
    git(lab.repo, "-c", "protocol.file.allow=always", "submodule", "update", "--init")
    lab.run()
    assert {(trial.passed, trial.diff_lines, lab.file(trial, "transcript.txt")) for trial in lab.trials()} == {
        (True, 2, "1\n")
    }


def test_a_repository_by_url_with_a_base_for_each_case(lab):
    first = commit(upstream := lab.folder / "up stream", PROJECT | {"version": "1"})
    commit(upstream, {"version": "2"})
    cases = [{"id": "1", "prompt": "x", "base": first[:8]}, {"id": "2", "prompt": "x"}]
    lab.spec("cat version", task={"repo": upstream.as_uri(), "cases": cases})
    lab.run()
    assert all(lab.file(trial, "transcript.txt") == trial.case_id for trial in lab.trials())


def test_a_merge_survives_the_removal_of_withheld_files(lab):
    commit(lab.repo, PROJECT)
    git(lab.repo, "checkout", "-qb", "side")
    commit(lab.repo, {"side.txt": "side\n", "skills/careful/SKILL.md": "x"})
    git(lab.repo, "checkout", "-q", "main")
    commit(lab.repo, {"main.txt": "main\n"})
    git(lab.repo, "merge", "-q", "--no-edit", "side")
    lab.spec("git ls-files; git rev-list --count HEAD; git status -s")
    lab.run()
    assert lab.file(lab.trials()[0], "transcript.txt").split() == ["answer.txt", "main.txt", "side.txt", "test.sh", "4"]


def test_a_file_linked_from_a_cache_is_unshared(tmp_path):
    write(tmp_path, {"cache/package.py": "cached", "work/other": ""})
    (tmp_path / "work/package.py").hardlink_to(tmp_path / "cache/package.py")
    tree = Tree(tmp_path / "work", tmp_path / "pristine")
    (tmp_path / "work/package.py").write_text("edited")
    tree.reset()
    assert (tmp_path / "cache/package.py").read_text() == (tmp_path / "work/package.py").read_text() == "cached"
    assert scan(tmp_path / "work") == tree.manifest


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([b"a-secret-key", b"a-sec", b"\xff", b"\n", b"key"])), st.integers(1, 30))
def test_a_secret_is_blanked_wherever_the_chunks_fall(tmp_path_factory, pieces, chunk):
    folder = write(tmp_path_factory.mktemp("log"), {"raw": b"".join(pieces)})
    usual, redaction.CHUNK_BYTES = redaction.CHUNK_BYTES, chunk
    try:
        Secrets(["a-secret-key", "key"]).copy(folder / "raw", folder / "kept")
    finally:
        redaction.CHUNK_BYTES = usual
    assert (folder / "kept").read_bytes() == b"".join(pieces).replace(b"a-secret-key", b"[redacted]")


def test_large_files_come_from_the_users_lfs_store(lab):
    oid = "ab" * 32
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 5\n"
    lab.spec("cat data.bin; git status -s", files={".gitattributes": "*.bin filter=lfs\n", "data.bin": pointer})
    write(lab.repo, {f".git/lfs/objects/ab/ab/{oid}": "large"})
    lab.run()
    assert lab.file(lab.trials()[0], "transcript.txt") == "large"


def test_a_partial_clone_is_refused_with_the_mend(offline_lab):
    commit(upstream := offline_lab.folder / "upstream", {"answer.txt": "older"})
    commit(upstream, PROJECT)
    git(upstream, "config", "uploadpack.allowFilter", "true")
    git(offline_lab.folder, "clone", "--filter=blob:none", upstream.as_uri(), "repo")
    offline_lab.spec()
    assert "Clone it without --filter" in offline_lab.refused("run")


def test_a_skills_folder_that_is_a_link_keeps_its_other_skills(lab):
    commit(lab.repo, PROJECT | {".claude/skills/other/SKILL.md": "x", ".agents/note": ""})
    (lab.repo / ".agents/skills").symlink_to("../.claude/skills")
    commit(lab.repo, {})
    lab.spec("ls .agents/skills/; git status -s")
    lab.run()
    assert {(lab.file(trial, "transcript.txt"), trial.diff_lines) for trial in lab.trials()} == {
        ("other\n", 0),
        ("careful\nother\n", 0),
    }


def test_bytecode_from_setup_does_not_hide_an_edit(lab):
    task = {"setup": "python3 -m compileall -q .", "test": "python3 -c 'import calc; assert calc.N == 2'"}
    lab.spec(
        "touch -r calc.py ../time; echo 'N = 2' > calc.py; touch -r ../time calc.py",
        files={"calc.py": "N = 1\n"},
        task=task,
    )
    lab.run()
    assert all(trial.passed for trial in lab.trials())
