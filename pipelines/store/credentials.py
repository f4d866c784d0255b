"""Stores a plan without its credentials, and puts them back for a resume."""

import os
from typing import Any

import msgspec
from msgspec.structs import replace

from pipelines.errors import InputError
from pipelines.plan import Plan
from pipelines.spec.conversion import Where, map_leaves
from pipelines.spec.document import CASE_DATA
from pipelines.system.git import without_login
from pipelines.system.redaction import URL_LOGIN, WITHHELD_VALUE, Secrets, is_credential

Credentials = dict[str, list[str]]  # by variable, since arms may give one name different values


def may_be_secret(where: Where) -> bool:
    return where[-2:-1] in (("env",), ("options",)) and CASE_DATA.isdisjoint(where[:-1])


def credentials_in(document: Any) -> Credentials:
    found: Credentials = {}

    def note(value: Any, where: Where) -> None:
        is_own_key = len(where) == 2  # as a spec file has it
        if (
            (may_be_secret(where) or is_own_key)
            and isinstance(value, str)
            and (is_credential(name := str(where[-1]), value) or URL_LOGIN.search(value))
        ):
            found[name] = list(dict.fromkeys([*found.get(name, []), value]))

    # In a fixed order, so that the numbers mean the same in the spec file as in the plan.
    map_leaves({key: document.get(key) for key in ("agent", "judge", "lever", "task", "cases", "grader")}, note)
    return found


def without_secrets(plan: Plan) -> Plan:
    """Also without its proofs."""
    document = msgspec.to_builtins(replace(plan, preflight=replace(plan.preflight, proofs={})))
    credentials = credentials_in(document["spec"] | {"cases": document["cases"]})
    secrets = Secrets(value for values in credentials.values() for value in values)

    def blank(value: Any, where: Where) -> Any:
        if may_be_secret(where) and value in credentials.get(str(where[-1]), []):
            return value if WITHHELD_VALUE.fullmatch(value) else f"[secret {credentials[str(where[-1])].index(value)}]"
        if where[0] in ("arguments", "regrade_arguments") or where[-1] == "repo":
            return without_login(secrets.blank(value)) if value else value
        return value

    return msgspec.convert(map_leaves(document, blank), Plan)


def with_credentials(plan: Plan, known: Credentials) -> Plan:
    def fill(value: Any, where: Where) -> Any:
        if not may_be_secret(where) or not (placeholder := WITHHELD_VALUE.fullmatch(str(value))):
            return value
        name, index = str(where[-1]), int(placeholder[1])
        if index < len(known.get(name, [])):
            return known[name][index]
        if name not in os.environ:
            raise InputError(f"{name} was not stored, being a secret. Set it in the environment.")
        return os.environ[name]

    return msgspec.convert(map_leaves(msgspec.to_builtins(plan), fill), Plan)
