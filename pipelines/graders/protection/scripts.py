"""Follows a check's command through `cd`, shell scripts, package scripts and Makefiles, to the scripts that decide it.

A script decides when its exit status is the verdict. One whose output is piped, captured or compared is under test.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from pipelines.agents.events import Json
from pipelines.graders.protection import makefiles

CHECK_NAME = re.compile(
    r"(^|[\W_])(run|(run)?tests?|checks?|verify|validate|lint|ci|suite|specs?|asserts?|helpers?)([\W_]|$)", re.I
)
CHECK_CODE = re.compile(r"\b(assert|expect\(|unittest|pytest|node:test)")
SUBSTITUTION = re.compile(r"\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|`[^`]*`")
SHELL = re.compile(r"(ba|da|k|z)?sh")
INTERPRETER = re.compile(r"python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php")
PREFIXES = {"if", "then", "else", "elif", "while", "do", "!", "{", "exec", "env", "time", "command", "npx", "timeout"}
ENVIRONMENT_RUNNERS = {"uv", "poetry", "pdm", "pipenv", "hatch", "bundle"}
COMPARERS = {"diff", "cmp", "grep", "test", "[", "[["}
DEEPEST = 8


class Step(NamedTuple):
    words: list[str]
    is_observed: bool  # it reads or writes a pipe or a file


def steps(script: str) -> list[Step]:
    lexer = shlex.shlex(
        SUBSTITUTION.sub("_", script).replace("\\\n", " ").replace("\n", "\n;\n"), posix=True, punctuation_chars=True
    )
    lexer.whitespace_split = True
    tokens: list[str] = []
    with suppress(ValueError):  # an open quote, as in a here-document
        tokens.extend(lexer)
    found: list[Step] = []
    words: list[str] = []
    observed, remaining = False, iter([*tokens, ";"])
    for token in remaining:
        if re.fullmatch(r"[<>&]*[<>][<>&]*", token):
            target = next(remaining, "")
            words = words[:-1] if words[-1:] in (["1"], ["2"]) else words
            observed |= not (target.isdigit() or target == "/dev/null")
        elif re.fullmatch(r"[;&|()]+", token):
            found += [Step(words, observed or token == "|")] if words else []
            words, observed = [], token == "|"
        else:
            words.append(token)
    return found


class Reach:
    """`read` gives a file's text by its path in the workspace, or nothing."""

    def __init__(self, read: Callable[[str], str], prompt: str) -> None:
        self.read, self.prompt = read, prompt
        self.scripts: set[str] = set()

    def follow(self, script: str, folder: str = ".", depth: int = 0) -> None:
        found = steps(script) if depth < DEEPEST else []
        for step, following in zip(found, [*found[1:], Step([""], False)], strict=False):
            program, *arguments = bare(step.words) or [""]
            name = posixpath.basename(program)
            if program == "cd" and arguments:
                folder = folder if arguments[0].startswith("_") else within(folder, arguments[0])
            elif name == "make":
                self.follow_make(arguments, folder, depth)
            elif name in ("npm", "pnpm", "yarn"):
                self.follow_package(arguments, folder, depth)
            elif SHELL.fullmatch(name) and "-c" in arguments[:-1]:
                self.follow(arguments[arguments.index("-c") + 1], folder, depth + 1)
            else:
                is_interpreter = SHELL.fullmatch(name) or INTERPRETER.fullmatch(name) or program in (".", "source")
                file, *given = (
                    [word for word in arguments if word[:1] != "-"] or [""] if is_interpreter else [program, *arguments]
                )
                is_last_word = not (
                    step.is_observed or given or program in (".", "source") or following.words[0] in COMPARERS
                )
                if is_interpreter or "/" in program:
                    self.consider(within(folder, file), folder, depth, is_last_word, not INTERPRETER.fullmatch(name))

    def consider(self, path: str, folder: str, depth: int, is_last_word: bool, may_be_shell: bool) -> None:
        if path in self.scripts or not (text := self.read(path)):
            return
        is_shell = may_be_shell and (not text.startswith("#!") or bool(re.match(r"#!.*\b(ba|da|k|z)?sh\b", text)))
        name = posixpath.basename(path)
        if CHECK_NAME.search(name.rpartition(".")[0] or name) or (
            is_last_word and name not in self.prompt and (is_shell or CHECK_CODE.search(text))
        ):
            self.scripts.add(path)
            if is_shell:
                self.follow(text, folder, depth + 1)
                self.follow(text, posixpath.dirname(path) or ".", depth + 1)  # it may `cd` to its own folder

    def follow_make(self, arguments: list[str], folder: str, depth: int) -> None:
        options = dict(pairwise(arguments))
        folder = within(folder, options.get("-C", "."))
        names = [options["-f"]] if "-f" in options else ["GNUmakefile", "makefile", "Makefile"]
        targets = [
            word
            for word in arguments
            if word[:1] != "-" and "=" not in word and word not in (options.get("-C"), options.get("-f"))
        ]
        text = next(filter(None, (self.read(within(folder, name)) for name in names)), "")
        for line in makefiles.recipes(text, targets):
            self.follow(line, folder, depth + 1)

    def follow_package(self, arguments: list[str], folder: str, depth: int) -> None:
        scripts = Json.parse(self.read(within(folder, "package.json")))["scripts"]
        name = next((word for word in arguments if word[:1] != "-" and word not in ("run", "run-script")), "")
        for hook in (f"pre{name}", name, f"post{name}"):
            self.follow(scripts[hook].text, folder, depth + 1)


def bare(words: list[str]) -> list[str]:
    """Without the keywords, settings and wrappers that stand before the program."""
    while words:
        if words[0] in ENVIRONMENT_RUNNERS and words[1:2] in (["run"], ["exec"]):
            words = words[2:]
        elif words[0] in PREFIXES or re.match(r"\w+=|-|\d+s?$", words[0]):
            words = words[1:]
        else:
            break
    return words


def within(folder: str, path: str) -> str:
    # "_" is what was left of a substitution, such as the script's own folder in `$(dirname "$0")/other.sh`.
    return posixpath.normpath(posixpath.join(folder, re.sub(r"^(_|\$\{?\w+\}?)/", "", path)))


def deciding_scripts(commands: Iterable[str], read: Callable[[str], str], prompt: str) -> list[str]:
    reach = Reach(read, prompt)
    for command in commands:
        reach.follow(command)
    return sorted(reach.scripts)
