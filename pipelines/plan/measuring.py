"""What a plan measures: its graders, and the metric that decides."""

from collections import Counter
from collections.abc import Sequence

from conf.schema import GraderSpec, Spec
from pipelines.agents import make_agent
from pipelines.errors import InputError
from pipelines.plan.arms import Arm
from pipelines.plan.cases import AgentCase
from pipelines.plan.grader import anchored, make_grader
from pipelines.spec.conversion import suggestion
from scorers.metrics import JUDGE, METRICS, PASSED, SCORE, TRIGGERED, VALUE, Metric

MOST_GRADERS = 100  # of one case


def joined_graders(of_task: Sequence[GraderSpec], of_case: Sequence[GraderSpec]) -> tuple[GraderSpec, ...]:
    """A case's grader takes the place of the task's of the same name."""
    for specs in (of_task, of_case):
        if twice := [name for name, count in Counter(spec.name for spec in specs).items() if count > 1]:
            raise InputError(f"two graders are named {twice[0]!r}. Give each a name of its own.")
    if len(joined := {spec.name: spec for spec in (*of_task, *of_case)}) > MOST_GRADERS:
        raise InputError(f"a case has {len(joined)} graders, and the limit is {MOST_GRADERS}. Split it in two.")
    return tuple(joined.values())


def graded_metrics(cases: Sequence[AgentCase]) -> list[Metric]:
    metrics: dict[str, Metric] = {}
    for grader in (grader for case in cases for grader in case.made_graders):
        if metrics.setdefault(grader.name.lower(), grader.metric) != grader.metric:
            raise InputError(f"the graders named {grader.name!r} do not measure alike in every case. Rename one.")
    return list(metrics.values())


def check_graders(cases: Sequence[AgentCase], arms: Sequence[Arm]) -> None:
    agents = [make_agent(arm.agent) for arm in arms if arm.agent]
    for spec in {repr(spec): spec for case in cases for spec in case.graders}.values():
        grader = make_grader(spec)
        try:
            grader.check(agents)
        except InputError as error:
            raise InputError(f"the grader {spec.name}: {error}") from None
    for case in cases:
        for grader in case.made_graders:
            if outside := [path for path in grader.paths if leaves_workspace(path, case.dir)]:
                start = "its root" if case.dir == "." else f"task.dir, {case.dir}"
                raise InputError(
                    f"the grader {grader.name}: {outside[0]} is not in the workspace. Give a path from {start}."
                )


def leaves_workspace(path: str, folder: str) -> bool:
    return path.startswith(("/", "~")) or ".." in anchored(path, folder).split("/")


def primary_of(spec: Spec, cases: Sequence[AgentCase]) -> Metric:
    metrics = {metric.name.lower(): metric for metric in (*METRICS.values(), JUDGE, *graded_metrics(cases))}
    if not spec.primary:
        return usual_primary(spec, cases)
    if not (primary := metrics.get(spec.primary.lower())):
        raise InputError(f"primary is {spec.primary!r}, which is no metric. {suggestion(spec.primary, metrics)}")
    if primary == JUDGE and not spec.judge:
        raise InputError("primary is judge, but the judge is off. Turn it on with judge=claude.")
    return primary


def usual_primary(spec: Spec, cases: Sequence[AgentCase]) -> Metric:
    if spec.task.direction or any(case.direction for case in spec.task.cases):
        return VALUE
    if cases and all(case.trigger_only for case in cases):
        return TRIGGERED
    measured = (one for one in (PASSED, SCORE, *graded_metrics(cases)) if any(case.measures(one) for case in cases))
    return next(measured, JUDGE if spec.judge and cases else PASSED)


def check_triggers(primary: Metric, cases: Sequence[AgentCase], arms: Sequence[Arm]) -> None:
    without = [arm.name for arm in arms if not arm.has_skill]
    if primary == TRIGGERED and without:
        raise InputError(
            f"triggered compares two skills, and the arm {without[0]} has none. "
            "Use lever=skill, with the skill's other description in lever.baseline."
        )
    if len(without) == len(arms) and (only := [case.id for case in cases if case.trigger_only]):
        raise InputError(f"case {only[0]!r} asks only whether a skill fires, and no arm has one. Give it a test.")
