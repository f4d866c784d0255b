"""What an earlier release stored, as this one stores it. Documents are migrated as they are read; no file changes.

Each step knows only the names of its own time, so nothing here is taken from the rest of the program's records.
"""

from typing import Any

from msgspec import to_builtins

from scorers.metrics import METRICS

FORMAT_VERSION = 2

Document = dict[str, Any]

TRAITS_OF_1: dict[str, Document] = {
    "function": {"calls_code": True},
    "ref": {"calls_code": True},
    "cli": {"sets": "cli"},
    "model": {"sets": "model"},
    "none": {"identical": True},
    "instructions": {"noun": "instructions file"},
    "table": {"imported": True},
}
INSTRUCTIONS_OF_1 = {"claude": "CLAUDE.md", "gemini": "GEMINI.md"}
UNASKED_OF_1 = "The diffs are the same, so the judge was not asked."
CASE_DEFAULTS_OF_1 = {"check_timeout": 600, "setup_timeout": 1800, "protect": [], "unprotect": [], "repo": "."}


def plan(stored: Document) -> Document:
    if stored["schema"] > 1:
        return stored
    spec, calls_code = stored["spec"], bool(stored["arms"][0]["call"])
    cases = [
        case
        | {"kind": "code" if calls_code else "agent"}
        | {key: case[key] or usual for key, usual in CASE_DEFAULTS_OF_1.items()}
        | {"sandbox": False}  # as its earlier trials ran
        for case in stored["cases"]
    ]
    arms = [arm | {"additions": additions(arm)} for arm in stored["arms"]]
    traits = TRAITS_OF_1.get(spec["lever"]["kind"], {}) | {"calls_code": calls_code}
    preflight = stored["findings"] or {"cautions": []}
    if not calls_code:
        preflight["cautions"].append("Trials that leverlab 0.1.0 ran were scored by the tests' exit status alone.")
    filled = {key: spec[key] for key in ("name", "primary", "seed")}
    return stored | filled | {"schema": 2, "cases": cases, "arms": arms, "traits": traits, "preflight": preflight}


def additions(arm: Document) -> list[Document]:
    if arm["skill"]:
        return [{"kind": "skill", "name": arm["skill"].partition("/")[2], "input": arm["skill"]}]
    if arm["instructions"]:
        name = INSTRUCTIONS_OF_1.get(arm["agent"]["kind"], "AGENTS.md")
        return [{"kind": "instructions", "name": name, "input": arm["instructions"]}]
    return []


def result(stored: Document) -> Document:
    """`result.json` only ever gains fields, so its `schema` stays 1 and its age shows in what it lacks."""
    if "traits" in stored:
        return stored
    traits = stored["traits"] = TRAITS_OF_1.get(stored["lever"], {})
    if design := stored["manifest"].get("design"):
        design["traits"] = traits
    if stopped := stored["stopped"]:
        causes = {"interrupted": "interrupted", "budget_usd": "budget"}
        stored["stop_cause"] = causes.get(stopped.split()[0], "failure")
    stored["judgements"] = [judgement(one) for one in stored["judgements"]]
    for comparison in stored["comparisons"]:
        for name, effect in comparison["metrics"].items():
            effect["metric"] = to_builtins(METRICS[name]) | {
                "direction": "lower" if effect["lower_is_better"] else "higher"
            }
        kinds = [
            ("effect", comparison["reasons"][:1]),
            ("other_reason", comparison["reasons"][1:]),
            ("other_guard", comparison["guards"]),
        ]
        comparison["findings"] = [{"kind": kind, "text": text} for kind, texts in kinds for text in texts]
    return stored


def judgement(stored: Document) -> Document:
    """Format 1 recorded a pair that the judge never saw as a tie."""
    return stored | {"asked": False} if stored["reasons"] == [UNASKED_OF_1] else stored


def sweep(stored: Document) -> Document:
    return stored | {"jobs": [job | {"result": result(job["result"])} for job in stored["jobs"]]}


def unscored(stored: Document) -> Document:
    if job := stored.pop("job", None):
        stored["key"] = [job["case_id"], job["arm"], job["round"]]
        stored["files"] = "unscored.tar"  # all that the agent left, its by-products too
    return stored
