// Adds a reporter to Vitest's own. `--reporter` would replace those that the project configures.
"use strict";
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { Journal } = require("./journal.cjs");

function install() {
  if (!/[\\/](vitest(\.mjs)?|vitest[\\/]dist[\\/]cli\.js)$/.test(process.argv[1] ?? "")) return;
  globalThis[Symbol.for("leverlab.vitest")] = withReporter;
  const loader = require.resolve("./vitest-loader.cjs");
  if (Module.registerHooks) Module.registerHooks({ load: require(loader).loadSync });
  else Module.register?.(pathToFileURL(loader));
}

function withReporter(createReporters) {
  const journal = Journal.claim("vitest");
  if (!journal || process.argv[2] === "list") return createReporters;
  return async (...args) => [...(await createReporters(...args)), new Reporter(journal)];
}

// Vitest 3 renamed most of a reporter's methods, so each has both names.
class Reporter {
  #last = new Map();
  #skippedAtCollection = new Set();

  constructor(journal) {
    this.journal = journal;
  }

  onInit(vitest) {
    this.vitest = vitest;
  }

  onPathsCollected(paths = []) {
    for (const path of paths) this.journal.file(path, false);
  }

  onTestRunStart(specifications) {
    this.onPathsCollected(specifications.map(({ moduleId }) => moduleId));
  }

  onCollected(files = []) {
    for (const test of files.flatMap(testsIn)) {
      if (test.mode === "skip" || test.mode === "todo") this.#skippedAtCollection.add(test.id);
    }
    for (const file of files) this.#recordFile(file);
  }

  onTestModuleCollected({ task }) {
    this.onCollected([task]);
  }

  onTaskUpdate(packs) {
    for (const [id] of packs) {
      const task = this.vitest.state.idMap.get(id);
      if (task && !task.tasks) this.#record(task);
    }
  }

  onFinished(files = []) {
    for (const file of files) this.#recordFile(file);
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map(({ task }) => task));
  }

  #recordFile(file) {
    const tests = testsIn(file);
    this.journal.file(file.filepath, tests.length > 0 || ["pass", "skip"].includes(file.result?.state ?? file.mode));
    for (const test of tests) this.#record(test);
  }

  #record(test) {
    const outcome = this.#outcomeOf(test);
    if (this.#last.get(test.id) === outcome) return;
    this.#last.set(test.id, outcome);
    const project = test.file.projectName ? [`[${test.file.projectName}]`] : [];
    const titles = lineage(test).map(({ name }) => name);
    this.journal.test(test.id, test.file.filepath, [...project, ...titles], outcome, true);
  }

  #outcomeOf(test) {
    const { state, pending } = test.result ?? {};
    if (state === "fail") return "failed";
    if (state === "pass") return test.fails ? "skipped" : "passed";
    if (pending || this.#skippedAtCollection.has(test.id)) return "skipped";
    // Vitest also calls skipped the tests that a failed hook or `--bail` kept from running.
    const stopped = this.vitest.isCancelling || [test.file, ...lineage(test)].some(({ result }) => result?.errors?.length);
    return state === "skip" && !stopped ? "skipped" : "listed";
  }
}

const testsIn = (task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);
const lineage = (task) => (task && !task.filepath && task.name ? [...lineage(task.suite), task] : []);

module.exports = { install };
