"""A pytest plugin. Subtests count as part of their test."""

from __future__ import annotations

import functools
import os
from typing import Any, Generator

import pluggy

from . import calls
from .journal import Journal
from .skips import files_of, is_declared, origin_of

hook = pluggy.HookimplMarker("pytest")
Wrapper = Generator[None, Any, None]


def patch(module: Any) -> None:
    get_config = module.get_config

    @functools.wraps(get_config)
    def get_recorded_config(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        journal = Journal.claim("pytest")
        if journal:
            config.add_cleanup(journal.release)
            config.pluginmanager.register(Recorder(journal, config))
        if journal or "PYTEST_XDIST_WORKER" in os.environ:
            config.pluginmanager.register(SkipOrigins())
            if calls.REQUEST:
                config.pluginmanager.register(CallWatcher())
        return config

    module.get_config = get_recorded_config


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


class SkipOrigins:
    """Runs beside the test, which under xdist is in a worker. The report carries the answer to the recorder."""

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        # The unittest plugin replaces the exception with one of its own making.
        before = call.excinfo
        report = (yield).get_result()
        if not report.skipped:
            return
        errors = [info.value for info in (before, call.excinfo) if info]
        if hasattr(report, "wasxfail"):
            errors = [error for error in errors if type(error).__name__ == "XFailed"]
        origins = [getattr(getattr(error, "msg", None), "origin", None) or origin_of(error) for error in errors]
        own_files = [path_of(item), *files_of(getattr(item, "cls", None) or object)]
        report.leverlab_undeclared = not all(is_declared(origin, own_files) for origin in origins)


class CallWatcher:
    @hook(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        calls.begin(path_of(item), item.nodeid.partition("::")[2])
        yield
        calls.end()


class Recorder:
    def __init__(self, journal: Journal, config: Any) -> None:
        self.journal, self.config = journal, config
        self.paths: dict[str, str] = {}
        self.verdicts: dict[str, set[str]] = {}

    @hook(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        excinfo = (yield).excinfo
        if excinfo and type(excinfo[1]).__name__ == "ConftestImportFailure":
            self.journal.file(str(excinfo[1].path), loaded=False)

    @hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        path, step = path_of(collector), f"{self.journal.run} {type(collector).__name__} {collector.nodeid}"
        is_file = "::" not in collector.nodeid and os.path.isfile(path)
        if is_file:
            self.journal.file(path, False, step)
        outcome = yield
        if is_file and not outcome.excinfo:
            self.journal.file(path, True, step)

    def pytest_collectreport(self, report: Any) -> None:
        path = self.locate(report.nodeid)
        skips_itself = report.skipped and is_declared(str(report.longrepr[0]), [path])
        if not (report.passed or skips_itself):
            self.journal.file(path, False, "report")

    def pytest_collection_finish(self, session: Any) -> None:
        if not self.config.getoption("collectonly"):
            for item in session.items:
                self.paths[item.nodeid] = path_of(item)
                self.record(item.nodeid, "listed")

    @hook(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        for nodeid in ids:
            if nodeid not in self.paths:
                self.paths[nodeid] = self.locate(nodeid)
                self.record(nodeid, "listed")

    def pytest_runtest_logreport(self, report: Any) -> None:
        verdicts = self.verdicts.setdefault(report.nodeid, set())
        is_subtest = hasattr(report, "context")
        if report.failed:
            verdicts.add("failed")
        elif report.skipped and getattr(report, "leverlab_undeclared", False):
            verdicts.add("undeclared")
        elif not is_subtest and (report.skipped or (report.passed and report.when == "call")):
            verdicts.add(report.outcome)

        if "failed" in verdicts:
            self.record(report.nodeid, "failed")
        elif report.when == "teardown" and verdicts:
            outcome = "passed" if verdicts == {"passed"} else "skipped"
            self.record(report.nodeid, outcome, excused="undeclared" not in verdicts)

    def locate(self, nodeid: str) -> str:
        return self.paths.get(nodeid) or os.path.join(self.config.rootpath, nodeid.partition("::")[0])

    def record(self, nodeid: str, outcome: str, excused: bool = False) -> None:
        self.journal.test(nodeid, self.locate(nodeid), nodeid.partition("::")[2], outcome, excused)
