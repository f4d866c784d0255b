// Follows `node:test` inside each test file's process. Its reporters run later and elsewhere, so after
// `process.exit(0)` they have lost the file's tests, and report the file itself as one that passed.
"use strict";
const { AsyncResource } = require("node:async_hooks");
const { fileURLToPath } = require("node:url");
const { Journal } = require("./journal.cjs");

const FRAMEWORK = "node:test";
const isTestFile = Boolean(process.env.NODE_TEST_CONTEXT);
const isRunner = !isTestFile && process.execArgv.includes("--test");
const entry = process.argv[1];
let journal;
let hasTests = false;

function install() {
  if (isTestFile) followFile();
  else if (isRunner) new Journal(process.env.LEVERLAB_RECORDS, FRAMEWORK);

  // Node does not export its Test class, but each test is an AsyncResource whose constructor sets this property.
  Object.defineProperty(AsyncResource.prototype, "subtests", {
    configurable: true,
    set(subtests) {
      delete AsyncResource.prototype.subtests;
      this.subtests = subtests;
      if (this.createSubtest) patch(Object.getPrototypeOf(this));
    },
  });
}

function followFile() {
  journal = Journal.claim(FRAMEWORK);
  journal.file(entry, false);
  // A script of plain assertions is one test. It passes by running to its end, and not by exiting on the way.
  let ranToItsEnd = false;
  process.once("beforeExit", () => (ranToItsEnd = true));
  process.once("exit", (status) => {
    if (hasTests || !ranToItsEnd || status || process.exitCode) return;
    journal.file(entry, true);
    journal.test(entry, entry, [], "passed");
  });
}

function patch(prototype) {
  // Without isolation, the root test is older than this hook, so the first to come here may be a suite.
  if (!Object.hasOwn(prototype, "createSubtest")) return patch(Object.getPrototypeOf(prototype));
  const { createSubtest, postRun, applyFilters } = prototype;
  prototype.createSubtest = function (kind, ...args) {
    // A FileTest stands for another process, which records itself.
    if (kind.name === "FileTest") return createSubtest.call(this, kind, ...args);
    journal ??= Journal.claim(FRAMEWORK);
    if (isTestFile && !hasTests) journal.file(entry, true);
    hasTests = true;
    const test = createSubtest.call(this, kind, ...args);
    record(test, "listed");
    return test;
  };
  prototype.postRun = function (...args) {
    if (this.constructor === prototype.constructor && this.parent) journal ??= Journal.claim(FRAMEWORK);
    // It may start the next test before it returns, and it fails a test whose subtests did not pass.
    if (this.subtests.every(({ passed }) => passed)) record(this, outcomeOf(this));
    const returned = postRun.apply(this, args);
    record(this, outcomeOf(this));
    return returned;
  };
  // Node 20 skips the tests that a filter leaves out. Later ones drop them, after they were listed here.
  prototype.applyFilters = function () {
    applyFilters.call(this);
    if (this.filtered) leaveOut(this, Boolean(this.filteredByName));
  };
}

// The other cause is an `only` elsewhere, which the test itself does not declare.
function leaveOut(test, byName) {
  if (test.constructor.name === "Test") journal?.test(test, fileOf(test), titles(test), "skipped", byName);
  for (const subtest of test.subtests) leaveOut(subtest, byName);
}

function outcomeOf(test) {
  if (test.isTodo) return "skipped";
  if (!test.passed) return "failed";
  return test.skipped || test.expectFailure ? "skipped" : "passed";
}

function record(test, outcome) {
  if (!journal || !test.parent || test.filtered) return;
  const kind = test.constructor.name;
  // Only a test holds the context that can skip it.
  if (kind === "Test") journal.test(test, fileOf(test), titles(test), outcome, true);
  if (kind === "Suite" && test.error?.failureType === "testCodeFailure") journal.file(fileOf(test), false);
}

// Without isolation, the runner's own process loads every file.
function fileOf(test) {
  const file = isRunner ? (test.entryFile ?? test.loc?.file) : entry;
  return file?.startsWith("file:") ? fileURLToPath(file) : file;
}

const titles = (test) => (test.parent ? [...titles(test.parent), test.name] : []);

module.exports = { install };
