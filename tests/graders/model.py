"""A scripted grader for rubrics, and the prompts that it was given."""

import sys

from tests.lab import write

SCRIPT = r"""
    import json, pathlib, re, sys, uuid
    folder, prompt = pathlib.Path(__file__).parent, sys.stdin.read()
    (folder / f"asked-{uuid.uuid4()}").write_text(prompt)
    pathlib.Path(sys.argv[1]).write_text('{"cost_usd": 0.25}')
    if (folder / "down").exists():
        sys.exit(75)
    material, _, criteria = prompt.rpartition("The criteria:")
    words = dict(re.findall(r"^(c\d+), by [^:]*: It says (\w+)", criteria, re.M))
    grades = {key: {"reason": f"looked for {word}", "met": word in material} for key, word in words.items()}
    print("Here you are:", json.dumps(grades))
"""


def grader(lab):
    """It settles a criterion of the form "It says WORD", and no other. It fails while a file `down` exists."""
    write(lab.folder, {"grader.py": SCRIPT})
    return {"kind": "command", "argv": [sys.executable, "-IS", str(lab.folder / "grader.py"), "{usage_file}"]}


def says(word, **keys):
    return {"name": word, "kind": "rubric", "criterion": f"It says {word}", **keys}


def questions(lab):
    return [file.read_text() for file in lab.folder.glob("asked-*")]
