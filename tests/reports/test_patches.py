import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reports.html import patches
from reports.html.budget import ceiling
from reports.html.words import CLOSE, OPEN, mark_changes
from tests.reports.samples import patch

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def marked(hunks):
    return mark_changes(hunks).replace(OPEN, "«").replace(CLOSE, "»")


@pytest.mark.parametrize("quote_paths", ["true", "false"])
def test_a_real_git_diff_with_odd_files(tmp_path, quote_paths):
    def git(*arguments):
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-c", f"core.quotepath={quote_paths}", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True).stdout

    git("init")
    for name, text in {"old.txt": "same\n" * 9, "gone": "-- a\n", "run.sh": "x\n"}.items():
        (tmp_path / name).write_text(text)
    git("add", ".")
    before = git("write-tree").strip()
    (tmp_path / "old.txt").rename(tmp_path / "moved é.txt")
    (tmp_path / "gone").unlink()
    (tmp_path / "run.sh").chmod(0o755)
    (tmp_path / "a b").mkdir()
    odd = {"a b/c b.txt": b"diff --git a/x b/x\n", 'q"\t<é>\n': b"++ b\n", "latin": b"caf\xe9\r\n", "image": b"\0\1"}
    for name, content in odd.items():
        (tmp_path / name).write_bytes(content)
    git("add", ".")

    files, cut = patches.parse(git("diff", "--cached", "-M", "--binary", before), room=100_000)

    assert not cut
    assert {file.name: (file.remark, file.added, file.removed) for file in files} == {
        "a b/c b.txt": ("new file", 1, 0),
        'q"\t<é>\\n': ("new file", 1, 0),
        "latin": ("new file", 1, 0),
        "image": ("new file, binary", 0, 0),
        "gone": ("deleted file", 0, 1),
        "moved é.txt": ("rename from old.txt", 0, 0),
        "run.sh": ("new mode 100755", 0, 0),
    }
    assert next(file.hunks for file in files if file.name == "latin").endswith("+caf\ufffd\\r\n")


def test_a_huge_file_leaves_room_for_the_next():
    lockfile = patch("x\n+" * 50_000, name="a.lock")
    (huge, small), cut = patches.parse((lockfile + patch("fixed")).encode(), room=5000)
    assert cut and huge.cut and len(huge.hunks) < 5000
    assert not small.cut and "+fixed\n" in small.hunks


def test_one_huge_line_is_cut_and_the_lines_after_it_stay():
    (file,), cut = patches.parse(patch("x" * 50_000 + "\n+after").encode(), room=100_000)
    assert cut and len(file.hunks) < 3000 and "…\n+after\n" in file.hunks


def test_only_the_changed_words_are_marked():
    assert marked("-if a < limit:\n-    go()\n+if a <= limit:\n+    go(fast)\n") == (
        "-if a < limit:\n-    go()\n+if a <«=» limit:\n+    go(«fast»)\n"
    )
    assert marked("-the total is one two\n\\ No newline\n+the total is six ten\n") == (
        "-the total is «one two»\n\\ No newline\n+the total is «six ten»\n"
    )


def test_an_inserted_line_is_left_to_its_colour_but_new_indentation_is_marked():
    assert (
        marked("-  return total\n+  log()\n+  return total + 1\n")
        == "-  return total\n+  log()\n+  return total« + 1»\n"
    )
    assert marked("-return total\n+  return total\n") == "-return total\n+«  »return total\n"


def test_a_rewrite_is_not_marked():
    assert OPEN not in mark_changes("-import collections\n+return total + 1\n")


@seeded
@given(st.lists(st.tuples(st.sampled_from("-+ \\"), st.text("ab -+(😀\t", max_size=12))))
def test_marks_change_no_text_and_close_on_their_line(lines):
    hunks = "".join(f"{sign}{text}\n" for sign, text in lines)
    result = mark_changes(hunks)
    assert result.replace(OPEN, "").replace(CLOSE, "") == hunks
    for line in result.split("\n"):
        assert "".join(letter for letter in line if letter in (OPEN, CLOSE)) == (OPEN + CLOSE) * line.count(OPEN)
        assert not line.startswith(OPEN)


@seeded
@given(st.integers(0, 400), st.binary(max_size=8), st.integers(120, 2000))
def test_a_damaged_or_cut_patch_still_parses_within_its_room(place, damage, room):
    whole = (patch("one") + patch("two", name="b")).encode()
    files, _ = patches.parse(whole[:place] + damage, room)
    assert len(files) <= 2
    assert all(file.hunks == "" or file.hunks.endswith("\n") for file in files)


@seeded
@given(st.lists(st.integers(0, 1000)), st.integers(0, 5000))
def test_the_ceiling_is_the_highest_that_fits(sizes, room):
    most = ceiling(sizes, room)
    assert sum(min(size, most) for size in sizes) <= room
    assert most == max(sizes, default=0) or sum(min(size, most + 1) for size in sizes) > room
