"""Agent adapters. A kind is one module here and one file in `conf/agent/`, whose `_target_` names its class."""

from hydra.utils import get_class

from conf.schema import AgentSpec
from pipelines.agents.base import Agent, AgentRun, Attempt

__all__ = ["Agent", "AgentRun", "Attempt", "make_agent"]


def make_agent(spec: AgentSpec) -> Agent:
    agent: Agent = get_class(spec._target_)(spec)
    return agent
