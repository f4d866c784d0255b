// Listens to jest-circus in whichever process runs a test file. A reporter would not hear of tests until they end.
"use strict";
const { Journal } = require("./journal.cjs");

const ADAPTER = /[\\/]jest-(circus[\\/](build[\\/])?runner|jasmine2[\\/]build[\\/]index)\.js$/;
let started = false;

function patch(request, exported) {
  if (request === "@jest/core" && !started) {
    started = true;
    // Workers inherit this. A Jest that a test starts has no claim, and drops it.
    const journal = Journal.claim("jest", { hooksWorkers: true });
    if (journal) process.env.LEVERLAB_JEST_RUN = journal.folder;
    else delete process.env.LEVERLAB_JEST_RUN;
  }
  const folder = ADAPTER.test(request) && process.env.LEVERLAB_JEST_RUN;
  return folder ? recorded(exported.default ?? exported, folder) : exported;
}

function recorded(adapter, folder) {
  return async function (globalConfig, config, environment, runtime, file, ...rest) {
    const journal = new Journal(folder, "jest");
    const project = config.displayName ? [`[${config.displayName.name}]`] : [];
    const record = (test, outcome, excused) => journal.test(test, file, [...project, ...titles(test)], outcome, excused);
    const handleTestEvent = environment.handleTestEvent;
    let heard = false;
    environment.handleTestEvent = function (event, state) {
      heard = true;
      listen(event, state, record);
      if (event.name === "run_start") journal.file(file, testsIn(state.rootDescribeBlock).length > 0);
      return handleTestEvent?.call(this, event, state);
    };
    journal.file(file, false);
    const result = await adapter(globalConfig, config, environment, runtime, file, ...rest);
    if (!heard) {
      // jest-jasmine2 sends no events.
      journal.file(file, result.testResults.length > 0);
      for (const test of result.testResults) {
        const outcome = ["passed", "failed"].includes(test.status) ? test.status : "skipped";
        journal.test(test, file, [...project, ...test.ancestorTitles, test.title], outcome, true);
      }
    }
    return result;
  };
}

function listen({ name, test }, state, record) {
  const selected = (test) => !state.testNamePattern || state.testNamePattern.test(titles(test).join(" "));
  if (name === "run_start") {
    for (const test of testsIn(state.rootDescribeBlock).filter(selected)) record(test, "listed");
  } else if ((name === "test_skip" || name === "test_todo") && selected(test)) {
    // The other cause of a skip is an `only` elsewhere.
    record(test, "skipped", lineage(test).some(({ mode }) => mode === "skip" || mode === "todo"));
  } else if (name === "test_done") {
    record(test, test.errors.length ? "failed" : test.failing ? "skipped" : "passed", true);
  }
}

const testsIn = (block) => (block.children ? block.children.flatMap(testsIn) : [block]);
const lineage = (node) => (node.parent ? [...lineage(node.parent), node] : []);
const titles = (test) => lineage(test).map(({ name }) => name);

module.exports = { patch };
