"""A simulated writer and grader for the email example: no model, just seeded odds and two plain rules."""

import json
import random
import re
from pathlib import Path

# By notes file: the subject, the request that matters, its date, and a lesser request.
EMAILS = {
    "invoice.md": ("Invoice 1042", "pay invoice 1042, for $3,200", "14 March", "send a purchase order number"),
    "access.md": ("Audit access", "grant read access to the billing database", "9 May", "look at the VPN"),
    "venue.md": ("A room for 35", "confirm the larger room", "2 June", "send the lunch menu"),
}
RULES = {
    "exactly one request": lambda text: (
        text.count("Could you") == 1,
        f"it makes {text.count('Could you')} request(s)",
    ),
    "by what date": lambda text: (
        found := re.search(r"by \d+ \w+", text),
        f"it says {found[0] if found else 'no date'}",
    ),
}


def write(prompt: str, skills: Path, dice: random.Random) -> dict[str, object]:
    activated = any(skills.glob("*/SKILL.md")) and dice.random() < 0.9
    subject, request, date, lesser = next(email for name, email in EMAILS.items() if name in prompt)

    def careful(usual_odds: float) -> bool:
        return dice.random() < (0.9 if activated else usual_odds)

    lines = [
        f"Subject: {subject}\n" if careful(0.8) else None,
        "Hello,\n",
        None if careful(0.5) else "I hope this email finds you well.",
        f"Could you {request}{f', by {date}' if careful(0.6) else ''}?",
        None if careful(0.35) else f"Could you also {lesser}?",
        "\nThank you.\n\n(Simulated: no model wrote this.)",
    ]
    print(text := "\n".join(filter(None, lines)))
    tokens_in, tokens_out = dice.randint(3000, 4000) + 400 * activated, len(text) // 4
    usage = {"input_tokens": tokens_in, "output_tokens": tokens_out, "turns": 2 + activated, "activated": activated}
    return usage | {"cost_usd": round((tokens_in + 5 * tokens_out) * 3e-6, 4)}


def grade(prompt: str) -> dict[str, object]:
    material, _, criteria = prompt.rpartition("The criteria:")
    grades = {}
    for key, criterion in re.findall(r"^(c\d+), by [^:]*: (.*)", criteria, re.M):
        rule = next((rule for words, rule in RULES.items() if words in criterion), None)
        met, why = rule(material) if rule else (True, "it knows only the example's criteria, and passes all others")
        grades[key] = {"met": bool(met), "reason": f"Simulated grader: {why}."}
    print(json.dumps(grades))
    return {"cost_usd": 0.001}
