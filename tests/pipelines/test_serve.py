"""`leverlab serve` with its own Prefect server."""

import os
import re
import signal

import httpx
import pytest

from tests.lab import FIX, HAS_SKILL, eventually, processes_with, write


@pytest.mark.slow
def test_serve_runs_schedules_and_forms_behind_a_password(offline_lab):
    lab, marker = offline_lab, f"601.{os.getpid()}"
    lab.spec(f'[ -z "$HANG" ] || sleep 601.$HANG; {HAS_SKILL} && {FIX}', name="nightly")
    write(lab.folder, {"tmp/runner_storage": "in the way, as another user's folder would be"})
    env = {"XDG_STATE_HOME": str(lab.folder / "state"), "TMPDIR": str(lab.folder / "tmp")}
    serve = lab.start("serve", "--port", "0", "--cron", "* * * * *", own_server=True, env=env)
    try:
        url, password = (serve.stdout.readline().split()[-1] for _ in range(2))
        api = httpx.Client(base_url=f"{url}/api", auth=tuple(password.split(":")), trust_env=False, timeout=60)

        def find(kind, **filters):
            return api.post(f"/{kind}/filter", json=filters).json()

        def state(run):
            return api.get(f"/flow_runs/{run}").json()["state"]

        def start(**parameters):
            return api.post(f"/deployments/{deployment['id']}/create_flow_run", json={"parameters": parameters}).json()[
                "id"
            ]

        assert url.startswith("http://127.0.0.1:")
        assert httpx.post(f"{url}/api/deployments/filter", trust_env=False).status_code == 401
        assert api.post("/deployments/filter", headers={"Origin": "http://other.invalid"}).status_code == 403
        assert "<title>" in api.get(f"{url}/v2/", follow_redirects=True).text
        (deployment,) = eventually(lambda: find("deployments"))
        assert {"lever", "k", "budget_usd", "overrides"} <= set(deployment["parameter_openapi_schema"]["properties"])

        by_form, hanging = start(lever="none", k=2), start(overrides=[f"agent.env.HANG={os.getpid()}"])
        eventually(lambda: processes_with(marker), 150)
        api.post(f"/flow_runs/{hanging}/set_state", json={"state": {"type": "CANCELLING"}})
        eventually(lambda: not processes_with(marker) and state(hanging)["type"] == "CANCELLED")

        eventually(lambda: state(by_form)["type"] not in ("SCHEDULED", "PENDING", "RUNNING"))
        assert state(by_form)["type"] == "COMPLETED", state(by_form)
        of_run = {"flow_runs": {"id": {"any_": [by_form]}}}
        eventually(lambda: len(find("task_runs", **of_run)) == 4 * 3 + 1)
        artifacts = {artifact["type"]: artifact["data"] for artifact in find("artifacts", **of_run)}
        link = re.search(r"\[Open the report\]\((.*?)\)", artifacts["markdown"])[1]
        assert artifacts["progress"] == 100 and "nightly" in httpx.get(link, trust_env=False).text
        assert httpx.get("/".join(link.split("/")[:3]), trust_env=False).status_code == 404

        done = {"flow_runs": {"state": {"type": {"any_": ["COMPLETED"]}}}}
        eventually(lambda: any(run["auto_scheduled"] for run in find("flow_runs", **done)), 150)
        assert {(row["lever"], row["k"]) for row in lab.sql("FROM experiments WHERE complete")} == {
            ("none", 2),
            ("skill", 1),
        }

        from_terminal = lab.start("run", "name=typed", own_server=True, env=env)
        assert from_terminal.communicate() and from_terminal.returncode == 0
        assert any("typed" in run["name"] for run in find("flow_runs", **done))
    finally:
        serve.send_signal(signal.SIGINT)
        _, err = serve.communicate(timeout=90)
    assert "Traceback" not in err
    with pytest.raises(httpx.ConnectError):
        api.get("/health")
