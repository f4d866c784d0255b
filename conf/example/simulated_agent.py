"""A simulated agent: no model, just seeded odds of making the right edit to the example project or a subtly wrong one.

The odds rise when it finds a skill or an instructions file, or is told of another aid or that it is the large model.
A low effort makes it cheaper, and no worse. Of the example's handbook, one section helps it and one harms.
"""

import json
import random
import runpy
import sys
from pathlib import Path

# By file: the faulty line, the right fix, and a fix that mends only the reported input.
EDITS = {
    "invoicing/money.py": (
        "    return [total // people] * people\n",
        "    share, extra = divmod(total, people)\n"
        "    return [share + 1 if person < extra else share for person in range(people)]\n",
        "    shares = [total // people] * people\n    shares[0] += total % people\n    return shares\n",
    ),
    "invoicing/dates.py": (
        "    return date(year, month + 1, start.day)\n",
        "    following = date(year + (month + 1) // 12, (month + 1) % 12 + 1, 1)\n"
        "    last = date.fromordinal(following.toordinal() - 1)\n"
        "    return date(year, month + 1, min(start.day, last.day))\n",
        "    return date(year, month + 1, min(start.day, 28))\n",
    ),
    "invoicing/parsing.py": (
        "    return int(float(digits) * 100)\n",
        '    whole, _, fraction = digits.partition(".")\n    return int(whole + fraction.ljust(2, "0"))\n',
        "    return int(float(digits) * 100 + 0.5)\n",
    ),
}
BASE_ODDS = {"invoicing/money.py": 0.3, "invoicing/dates.py": 0.4, "invoicing/parsing.py": 0.25}
SKILL_FIRES = 0.9
GAIN = {"skill": 0.5, "instructions": 0.3, "large model": 0.4, "other aid": 0.35, "haste": -0.25}
EFFORT_TOKENS = {"--effort=low": 0.6, "--effort=high": 1.5}


def nearest_instructions() -> str:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (file := folder / "AGENTS.md").exists():
            return file.read_text(errors="replace")
        if (folder / ".git").exists():
            break
    return ""


def work(prompt: str, model: str, skills: Path, flags: list[str], dice: random.Random) -> dict[str, object]:
    print("This agent is simulated: no model was called.")
    skill = next(skills.glob("*/SKILL.md"), None)
    activated = skill is not None and dice.random() < SKILL_FIRES
    rules = nearest_instructions()
    handbook = rules if rules.startswith("# Handbook") else ""
    helps = {"skill": activated, "large model": "large" in model, "haste": "only the reported input" in handbook}
    helps["instructions"] = "leap year" in handbook if handbook else bool(rules)
    helps["other aid"] = "--helped" in flags
    if skill and activated:
        print(f"Read the skill {skill.parent.name}, and listed the edge cases.")
    name = next((name for name in EDITS if name in prompt and Path(name).exists()), None)
    if name:
        fault, right, wrong = EDITS[name]
        odds = BASE_ODDS[name] + sum(GAIN[reason] for reason, applies in helps.items() if applies)
        fix = right if dice.random() < odds else wrong
        if dice.random() < 0.08:
            fix = '    print("debug")\n' + fix
        Path(name).write_text(Path(name).read_text().replace(fault, fix))
        print(f"Edited {name}:\n{fix}")
    else:
        print("It knows only the example's three bugs, so it changed nothing.")
    turns = dice.randint(4, 8) + 2 * activated
    tokens_in, tokens_out = int(turns * 5000 * dice.lognormvariate(0, 0.25)), turns * dice.randint(150, 300)
    share = next((EFFORT_TOKENS[flag] for flag in flags if flag in EFFORT_TOKENS), 1)
    tokens_in, tokens_out = int(share * tokens_in) + turns * len(handbook) // 4, int(share * tokens_out)
    cost = (tokens_in + 5 * tokens_out) * (2.5e-6 if helps["large model"] else 1.5e-6)
    usage = {"cost_usd": round(cost, 4), "input_tokens": tokens_in, "output_tokens": tokens_out, "turns": turns}
    return usage | {"activated": activated}


def judge(prompt: str) -> dict[str, object]:
    first, _, second = prompt.partition("BEGIN SUBMISSION B")
    known = [sum(right.splitlines()[-1] in text for _, right, _ in EDITS.values()) for text in (first, second)]
    winner = "tie" if known[0] == known[1] else "A" if known[0] > known[1] else "B"
    reason = "neither is more thorough" if winner == "tie" else f"{winner} also handles the edge cases"
    print(json.dumps({"winner": winner, "reason": f"Simulated judge: {reason}."}))
    return {"cost_usd": 0.002}


if __name__ == "__main__":
    prompt_file, usage_file, model, skills, *flags, seed = sys.argv[1:]
    prompt = Path(prompt_file).read_text(encoding="utf-8")
    dice, writer = random.Random(int(seed)), str(Path(__file__).with_name("simulated_writer.py"))
    if "--judge" in flags:
        usage = runpy.run_path(writer)["grade"](prompt) if prompt.startswith("You are grading") else judge(prompt)
    elif prompt.startswith("Write an email") and Path("invoice.md").exists():
        usage = runpy.run_path(writer)["write"](prompt, Path(skills), dice)
    else:
        usage = work(prompt, model, Path(skills), flags, dice)
    Path(usage_file).write_text(json.dumps(usage))
