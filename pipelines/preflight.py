"""All that is checked before anything is spent."""

from contextlib import ExitStack
from dataclasses import dataclass

from pipelines.agents import make_agent
from pipelines.benches.base import open_bench
from pipelines.errors import HarnessError, InputError
from pipelines.files import unpack
from pipelines.inputs import freeze
from pipelines.plan import Plan
from pipelines.runners import Runner, open_runner
from pipelines.store import Experiment


@dataclass
class Ready:
    """A plan with its inputs copied and a runner open. The slots that the checks set up serve the trials too."""

    plan: Plan
    runner: Runner
    experiment: Experiment | None  # where it is resumed

    def check_cases(self) -> None:
        try:
            self.plan.findings = self.runner.check_cases()
        except (HarnessError, OSError) as error:
            raise InputError(f"a workspace could not be made: {error}. Check the repository and TMPDIR.") from None


def check_tools(plan: Plan, cleanup: ExitStack, resumed: Experiment | None = None) -> Ready:
    """The quick half. `Ready.check_cases` is the half that runs the project's own commands."""
    bench = cleanup.enter_context(open_bench(plan))
    if resumed:
        with resumed.inputs_file.open("rb") as archive:
            unpack(archive, bench.inputs)
    else:
        freeze(plan, bench.inputs)
    runner = cleanup.enter_context(open_runner(bench))
    runner.check_tools()
    if plan.spec.judge:
        make_agent(plan.spec.judge).check(max_turns=None, needs_cost=plan.spec.budget_usd is not None)
    return Ready(plan, runner, resumed)
