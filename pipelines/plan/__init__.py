"""A spec with everything pinned down: arms, cases, commits and copies of the user's files."""

from pipelines.plan.arms import Arm, Call
from pipelines.plan.cases import AgentCase, CodeCase
from pipelines.plan.making import make_plan
from pipelines.plan.proofs import Preflight, Proof
from pipelines.plan.records import Plan

__all__ = ["AgentCase", "Arm", "Call", "CodeCase", "Plan", "Preflight", "Proof", "make_plan"]
