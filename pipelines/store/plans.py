"""Stores a plan without its credentials, and puts them back for a resume."""

import os
import re
from typing import Any

import msgspec

from pipelines.errors import InputError
from pipelines.files import decode, encode, write_atomically
from pipelines.git import URL_LOGIN, without_login
from pipelines.plan import Plan
from pipelines.processes import is_secret, redacted
from pipelines.spec.conversion import Where, map_leaves
from pipelines.store.experiment import Experiment

PLACEHOLDER = re.compile(r"\[secret (\d+)\]")
Credentials = dict[str, list[str]]  # by variable, since arms may give one name different values


def credentials_in(document: Any) -> Credentials:
    found: Credentials = {}

    def note(value: Any, where: Where) -> None:
        is_variable = where[-2:-1] == ("env",) and where[0] != "cases" and isinstance(value, str)
        if is_variable and (is_secret(name := str(where[-1])) or URL_LOGIN.search(value)):
            found[name] = list(dict.fromkeys([*found.get(name, []), value]))

    # In a fixed order, so that the numbers mean the same in the spec file as in the plan.
    map_leaves({key: document.get(key) for key in ("agent", "judge", "lever")}, note)
    return found


def storable(plan: Plan) -> Any:
    document = msgspec.to_builtins(plan)
    credentials = credentials_in(document["spec"])
    values = [value for values in credentials.values() for value in values]

    def blank(value: Any, where: Where) -> Any:
        if where[-2:-1] == ("env",) and value in credentials.get(str(where[-1]), []):
            return value if PLACEHOLDER.fullmatch(value) else f"[secret {credentials[str(where[-1])].index(value)}]"
        if where[0] == "arguments" or where[-1] == "repo":
            return without_login(redacted(value, values)) if value else value
        return value

    return map_leaves(document, blank)


def save_plan(experiment: Experiment, plan: Plan) -> None:
    write_atomically(experiment.plan_file, encode(storable(plan), indent=1))


def load_plan(experiment: Experiment) -> Plan:
    """As it is stored: good for reading, but not for running until `with_credentials`."""
    if not experiment.plan_file.exists():
        raise InputError(f"{experiment.id} was analysed from a table, not run here. Name another experiment.")
    return decode(experiment.plan_file, Plan)


def with_credentials(plan: Plan, known: Credentials) -> Plan:
    def fill(value: Any, where: Where) -> Any:
        if where[-2:-1] != ("env",) or not (placeholder := PLACEHOLDER.fullmatch(str(value))):
            return value
        name, index = str(where[-1]), int(placeholder[1])
        if index < len(known.get(name, [])):
            return known[name][index]
        if name not in os.environ:
            raise InputError(f"the agent's {name} was not stored, being a secret. Set it in the environment.")
        return os.environ[name]

    return msgspec.convert(map_leaves(msgspec.to_builtins(plan), fill), Plan)
