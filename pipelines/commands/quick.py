"""`leverlab quick`."""

from pipelines.commands import run
from pipelines.commands.arguments import add_overrides, command_parser

DETAILS = """\
It finds the repository's commands as `init` does, saves a spec with your prompt and overrides, and runs that.
Where the tests pass before any work is done, or there are none, the blind judge is turned on."""


def main(argv: list[str]) -> int:
    example = 'skills/tests-first --prompt "parse_date() rejects ISO week dates. Fix it." k=5 agent=codex'
    parser = command_parser("quick", example, details=DETAILS)
    parser.add_argument("skill", metavar="SKILL", help="a folder with a SKILL.md, or an installed skill's name")
    parser.add_argument(
        "--prompt", required=True, action="append", metavar="TEXT", help="the job; repeat it for further cases"
    )
    add_overrides(parser)
    arguments = parser.parse_intermixed_args(argv)

    from pipelines.authoring.existing import OF_ONE_RUN
    from pipelines.authoring.quick import save_spec
    from pipelines.spec import quoted

    spec = save_spec(arguments.skill, arguments.prompt, arguments.overrides)
    unsaved = [override for override in arguments.overrides if override.lstrip("+").partition("=")[0] in OF_ONE_RUN]
    return run.main([f"spec={quoted(str(spec))}", *unsaved])
