// Listens to Mocha's runner beside the project's own reporter.
"use strict";
const path = require("node:path");
const { Journal } = require("./journal.cjs");

const patched = new WeakSet();
const recorders = new WeakMap();

function patch(request, exported) {
  const isMocha = request.includes("mocha") && typeof exported === "function" && exported.name === "Mocha";
  if (isMocha && exported.prototype.loadFiles && !patched.has(exported)) {
    patched.add(exported);
    for (const method of ["loadFiles", "loadFilesAsync", "run"]) wrap(exported.prototype, method);
    // A file that `--require` names may exit before any of those is called.
    const folder = process.env.LEVERLAB_RECORDS;
    if (folder && /^_?mocha(\.js)?$/.test(path.basename(process.argv[1] ?? ""))) new Journal(folder, "mocha");
  }
  return exported;
}

function wrap(prototype, method) {
  const original = prototype[method];
  if (!original) return;
  prototype[method] = function (...args) {
    const journal = Journal.claim("mocha");
    if (journal) recorders.set(this, new Recorder(journal, this));
    const returned = original.apply(this, args);
    if (method === "run") recorders.get(this)?.listenTo(returned);
    return returned;
  };
}

class Recorder {
  #listed = false;

  constructor(journal, mocha) {
    this.journal = journal;
    this.mocha = mocha;
    for (const file of mocha.files) journal.file(path.resolve(file), false);
    mocha.suite.on("post-require", (_, file) => journal.file(path.resolve(file), true));
    // One file that fails to load stops the whole run.
    process.once("exit", () => this.list());
  }

  listenTo(runner) {
    // By the first of these, `only` has pruned the suite.
    for (const event of ["start", "suite", "hook", "test", "pending"]) runner.once(event, () => this.list());
    runner.on("pass", (test) => this.record(test, "passed"));
    runner.on("pending", (test) => this.record(test, "skipped"));
    runner.on("fail", (failed) => {
      const test = failed.type === "hook" ? failed.ctx?.currentTest : failed;
      if (test?.file && test.titlePath) this.record(test, "failed");
    });
    if (this.mocha.options.parallel) {
      // Workers load the files, and report on each once it has ended.
      runner.on("test end", (test) => test.file && this.journal.file(test.file, true));
    }
    runner.once("end", () => {
      recorders.delete(this.mocha);
      this.journal.flush();
      this.journal.release();
    });
  }

  list() {
    if (this.#listed) return;
    this.#listed = true;
    const { grep, invert } = this.mocha.options;
    this.mocha.suite.eachTest((test) => {
      if (!grep || test.fullTitle().search(grep) >= 0 !== Boolean(invert)) this.record(test, "listed");
    });
  }

  record(test, outcome) {
    // A retry is a copy of its test. Only a test or its hooks hold the context that can skip it.
    const identity = this.mocha.options.parallel ? test : (test.retriedTest?.() ?? test);
    this.journal.test(identity, test.file, test.titlePath(), outcome, true);
  }
}

module.exports = { patch };
