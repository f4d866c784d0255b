"""Cases with the task's keys filled in, and their paths and refs resolved."""

from typing import Any, Literal, Self

from msgspec import UNSET, Struct
from msgspec.structs import replace

from conf.schema import CaseSpec
from pipelines.workspaces.history import Checkout
from pipelines.workspaces.slots import Recipe
from scorers.metrics import CHECKED, Metric


class Case(Struct, kw_only=True, frozen=True, tag_field="kind"):
    id: str
    repo: str
    setup: str | None
    setup_timeout: float
    test: str | None
    lint: str | None
    build: str | None
    env: dict[str, str] = {}
    sandbox: bool | None = None
    network: bool = False
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    why: str | None
    adversarial: bool

    @property
    def checks(self) -> dict[Metric, str]:
        """The commands that it has, by what they measure."""
        return {metric: command for metric in CHECKED if (command := getattr(self, str(metric.check)))}

    def recipe_from(self, checkout: Checkout) -> Recipe:
        return Recipe(checkout, self.setup, self.setup_timeout, tuple(sorted(self.env.items())))

    @classmethod
    def of(cls, spec: CaseSpec, **resolved: Any) -> Self:
        """From a case whose task keys are filled in."""
        given = {name: getattr(spec, name) for name in cls.__struct_fields__ if name not in resolved}
        return cls(**given | resolved)


class AgentCase(Case, kw_only=True, frozen=True, tag="agent"):
    """A prompt, and a commit to start from. `repo` is a path on this machine."""

    prompt: str
    base: str
    hidden: str | None  # names one of the plan's inputs
    protect: tuple[str, ...]
    unprotect: tuple[str, ...]
    outputs: tuple[str, ...] = ()
    solution: str | None = None  # names an input: a patch
    test_report: str | None = None
    check_timeout: float
    should_activate: bool | None

    def recipe(self, overlooked: tuple[str, ...] = ()) -> Recipe:
        return replace(self.recipe_from(Checkout(self.repo, self.base)), overlooked=overlooked)


class CodeCase(Case, kw_only=True, frozen=True, tag="code"):
    """An input for a function or a command, and the answer that is wanted."""

    run: str | None
    python: str | None
    direction: Literal["lower", "higher"] | None
    input: Any = UNSET
    args: list[Any] | None
    kwargs: dict[str, Any] | None
    expected: Any = UNSET
    wrong: Any = UNSET
