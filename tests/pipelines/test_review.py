"""The reviewer, the ledger and the summary for CI."""

import json

from reports.markdown import LEDGER_HEADER
from tests.lab import FIX, HAS_SKILL, write

HELPS = f'{HAS_SKILL} && [ "$2" = helped ] && [ -z "$UNLUCKY" ] && {FIX}; true'


def cases(helped, others=0):
    return {"cases": [{"id": f"c{n}", "prompt": "helped" if n < helped else "not"} for n in range(helped + others)]}


def review(lab, subject="last"):
    found = json.loads(lab.command("review", subject, "--json").out)
    return found["verdict"], {check["name"] for check in found["checks"] if not check["ok"]}, found["next_step"]


def test_a_spec_is_reviewed_before_it_runs(offline_lab):
    lab = offline_lab
    lab.spec(
        lever={"kind": "skill", "baseline": "skills/careful", "candidates": ["skills/careful"]}, task={"test": "true"}
    )
    verdict, faults, step = review(lab, "leverlab.yaml")
    assert verdict == "INSUFFICIENT" and "hypothesis" in step
    assert faults == {"hypothesis", "honest baseline", "real outcome", "enough trials", "adversarial case"}
    lab.spec(hypothesis="It helps.", k=60, task={"cases": [{"id": "a", "prompt": "x", "adversarial": True}]})
    assert review(lab, "leverlab.yaml")[:2] == ("APPROVE", set()) and not lab.out.exists()


def test_a_broad_gain_is_approved_until_repeats_show_it_was_luck(lab, monkeypatch):
    lab.spec(HELPS, task=cases(8), k=1)
    lucky = lab.run()["id"]
    before = {path: path.stat().st_mtime_ns for path in lab.out.rglob("*")}
    assert review(lab) == ("APPROVE", set(), "Keep careful.")
    assert {path: path.stat().st_mtime_ns for path in lab.out.rglob("*")} == before
    monkeypatch.setenv("UNLUCKY", "1")
    lab.run()
    assert review(lab, lucky)[:2] == ("INSUFFICIENT", {"not a lucky run"})


def test_keep_is_overruled_when_one_case_carries_it(lab):
    lab.spec(HELPS, task=cases(1, 1), k=8)
    assert lab.run()["comparisons"][0]["decision"] == "KEEP"
    assert review(lab)[:2] == ("INSUFFICIENT", {"not carried by one case", "beyond these cases"})


def test_an_edited_result_and_a_switched_metric_are_caught(lab):
    lab.spec(HELPS, task=cases(0, 2))
    file = lab.out / "experiments" / lab.run()["id"] / "result.json"
    file.write_text(file.read_text().replace('"inconclusive"', '"better"'))
    assert {"recorded", "beyond noise"} <= review(lab)[1]
    lab.run("primary=diff_lines")
    assert "primary metric unchanged" in review(lab)[1]


def test_a_rejected_idea_is_written_down_and_recognised(lab, monkeypatch):
    lab.spec(f"{HAS_SKILL} || {FIX}", k=6, name="a | b")
    ledger = lab.folder / "EXPERIMENTS.md"
    ledger.write_bytes(f"\ufeff{LEDGER_HEADER}\nMy notes.\n".replace("\n", "\r\n").encode())
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(lab.folder / "step.md"))
    first = lab.run()["id"]
    assert review(lab)[0] == "REVERT" and "REVERT" in (lab.folder / "step.md").read_text()

    lab.run("resume=last")
    assert f"already rejected, unchanged, in {first}" in lab.command("run", "k=1").err
    write(lab.folder, {"skills/careful/more.md": "improved"})
    assert "already rejected" not in lab.command("run", "k=1").err
    *_, one, two, three, _, notes = ledger.read_bytes().decode().split("\r\n")[:-1]
    assert first in one and "REVERT" in one and two.startswith("|") and three.startswith("|") and notes == "My notes."
    assert ledger.read_text().count(first) == 1
