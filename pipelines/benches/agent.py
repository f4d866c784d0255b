"""A trial in which an agent works on a case in a workspace."""

import zlib
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from conf.schema import CaseSpec
from pipelines.agents import Agent, AgentRun, Attempt, make_agent
from pipelines.benches import checkpoint
from pipelines.benches.base import Bench, Order, TrialError, trial_folder
from pipelines.benches.checks import Checks
from pipelines.benches.preflight import check_cases
from pipelines.errors import HarnessError
from pipelines.files import empty_folder, is_full
from pipelines.git import OWN_CONFIG, git
from pipelines.plan import Arm, Findings, Job
from pipelines.processes import redact_file, redacted, user_environment
from pipelines.workspaces.diff import authored, is_under, write_diff
from pipelines.workspaces.environment import redirected
from pipelines.workspaces.history import Checkout
from pipelines.workspaces.slots import Recipe, Slot, Stopped
from pipelines.workspaces.tree import put, through_links
from scorers.trial import DIFF_FILE, STDERR_FILE, STDOUT_FILE, TRANSCRIPT_FILE, Trial


class Provisioned(Struct):
    order: Order
    slot: Slot
    paid: checkpoint.Checkpoint | None  # an earlier run of this trial that was never scored


class Ran(Struct):
    order: Order
    slot: Slot
    run: AgentRun
    changes: list[str]
    authored: list[str]


class AgentBench(Bench[Provisioned, Ran]):
    @cached_property
    def agents(self) -> dict[str, Agent]:
        return {arm.name: make_agent(arm.agent) for arm in self.plan.arms if arm.agent}

    @cached_property
    def checks(self) -> dict[str, Checks]:
        return {case.id: Checks(case, self.supervisor, self.inputs) for case in self.plan.cases}

    @cached_property
    def lever_paths(self) -> tuple[str, ...]:
        """The same for every arm, so that git's view of a workspace does not give the arm away."""
        agents, arms = self.agents, self.plan.arms
        paths = {
            f"{folder}/{Path(arm.skill).name}" for arm in arms if arm.skill for folder in agents[arm.name].lever_folders
        }
        return tuple(sorted(paths | {agents[arm.name].instructions_file for arm in arms if arm.instructions}))

    def checkouts(self) -> set[Checkout]:
        return {self.recipe(case).checkout for case in self.plan.cases}

    def recipe(self, case: CaseSpec) -> Recipe:
        overlooked = tuple(path.rpartition("/")[0] or path for path in self.lever_paths)
        checkout = Checkout(case.repo or "", case.base or "")
        return Recipe(checkout, case.setup, case.setup_timeout or 1800, tuple(dict.fromkeys(overlooked)))

    def attempt(self, case: CaseSpec, slot: Slot, arm: Arm, seed: int = 0) -> Attempt:
        return Attempt(
            prompt=case.prompt or "",
            workspace=slot.workspace,
            scratch=slot.scratch,
            logs=slot.logs,
            supervisor=self.supervisor,
            timeout=self.plan.spec.timeout,
            max_turns=self.plan.spec.max_turns,
            skill=self.inputs / arm.skill if arm.skill else None,
            unreadable=self.unreadable,
            env=redirected(user_environment(), Path(case.repo or ""), slot.workspace),
            seed=seed,
        )

    def check_tools(self) -> list[str]:
        spec = self.plan.spec
        needs_cost = spec.budget_usd is not None or spec.primary == "cost_usd"
        distinct = {repr(agent.spec): agent for agent in self.agents.values()}.values()
        cautions = [text for agent in distinct for text in agent.check(max_turns=spec.max_turns, needs_cost=needs_cost)]
        return list(dict.fromkeys(cautions))

    def check_cases(self) -> Findings:
        return check_cases(self)

    def provision(self, order: Order) -> Provisioned:
        case, arm = self.cases[order.job.case_id], self.arms[order.job.arm]
        slot = order.cleanup.enter_context(self.slots.borrowed(self.recipe(case)))
        if paid := checkpoint.load(order.folder):
            checkpoint.replay(order.folder, slot.workspace)
            return Provisioned(replace(order, started_at=paid.started_at), slot, paid)
        empty_folder(order.folder)
        if is_full(order.folder):
            raise HarnessError(f"the disk that holds {order.results} is full")
        name = self.agents[arm.name].instructions_file
        if name in self.lever_paths and name in slot.tracked:
            git(slot.workspace, "update-index", "--skip-worktree", name, env=OWN_CONFIG)
        if arm.instructions:
            put(self.inputs / arm.instructions, slot.workspace, name)
        return Provisioned(order, slot, None)

    def run(self, provisioned: Provisioned) -> Ran:
        order, slot, paid = provisioned.order, provisioned.slot, provisioned.paid
        run = paid.run if paid else self.run_agent(order, slot)
        changes = slot.tree.changes()
        places = {
            str(through_links(slot.tree.pristine, str(path.parent)) / Path(path.name))
            for path in map(Path, self.lever_paths)
        }
        if of_lever := {path for path in changes if is_under(path, places)}:
            slot.tree.restore(of_lever)
            changes = [path for path in changes if path not in of_lever]
        generated = self.plan.findings.generated.get(order.job.case_id, ()) if self.plan.findings else ()
        own = authored(slot, changes, frozenset(generated))
        if not paid:
            checkpoint.save(checkpoint.Checkpoint(order.job, run, order.started_at), slot, changes, own, order.folder)
            self.keep_output(order, slot)
        return Ran(order, slot, run, changes, own)

    def run_agent(self, order: Order, slot: Slot) -> AgentRun:
        job, agent = order.job, self.agents[order.job.arm]
        seed = zlib.crc32(f"{self.plan.spec.seed} {job}".encode(errors="replace"))
        run = agent.run(self.attempt(self.cases[job.case_id], slot, self.arms[job.arm], seed))
        if run.status != "completed" and self.supervisor.stopping.is_set():
            if not run.cost_usd:
                raise Stopped
            run.status, run.detail = "error", "interrupted"
        elif is_full(slot.folder):
            run.status, run.detail, run.retry = "error", f"the disk that holds {self.root.parent} is full", False
        if run.status == "error":
            self.keep_output(order, slot)
            raise TrialError(self.trial(order, run), run.retry)
        return run

    def keep_output(self, order: Order, slot: Slot) -> None:
        if (stdout := slot.logs / STDOUT_FILE).exists():
            if (pieces := self.agents[order.job.arm].transcript(stdout)) is None:
                stdout.rename(slot.logs / TRANSCRIPT_FILE)
            else:
                with (slot.logs / TRANSCRIPT_FILE).open("w", encoding="utf-8", errors="replace") as transcript:
                    transcript.writelines(pieces)
        self.keep(order, slot, STDOUT_FILE, STDERR_FILE, TRANSCRIPT_FILE)

    def keep(self, order: Order, slot: Slot, *names: str) -> None:
        secrets = self.agents[order.job.arm].secrets()
        for name in names:
            if (slot.logs / name).exists():
                redact_file(slot.logs / name, order.folder / name, secrets)

    def score(self, ran: Ran) -> Trial:
        order, slot, checks = ran.order, ran.slot, self.checks[ran.order.job.case_id]
        diff_lines = write_diff(slot, ran.authored, slot.logs / DIFF_FILE)
        tampered = checks.prepare(slot, ran.changes, ran.authored)
        scores = {metric: checks.run(slot, metric).ok for metric in checks.commands}
        self.keep(order, slot, DIFF_FILE, *(checks.log(slot, metric).name for metric in scores))
        outcome = None if "passed" not in scores else "pass" if scores["passed"] else "fail"
        return self.trial(order, ran.run, diff_lines=diff_lines, tampered=tampered, outcome=outcome, **scores)

    def trial(self, order: Order, run: AgentRun, **scores: object) -> Trial:
        agent = self.agents[order.job.arm]
        measured = {name: value for name, value in asdict(run).items() if name in Trial.__struct_fields__}
        measured["model"] = run.model or agent.spec.model
        measured["detail"] = run.detail and redacted(run.detail, agent.secrets())
        measured["denied"] = tuple(redacted(call, agent.secrets()) for call in run.denied)
        return order.trial(**measured, **scores, cli=agent.cli)

    def owed(self, results: Path) -> list[Job]:
        saved = (checkpoint.load(record.parent) for record in results.glob(f"trials/*/*/*/{checkpoint.RECORD}"))
        return [paid.job for paid in saved if paid]

    def recorded(self, job: Job, results: Path) -> None:
        checkpoint.discard(results / trial_folder(job))
