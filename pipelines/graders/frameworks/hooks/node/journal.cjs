// Appends to the journal as things happen, so that it holds whatever ends the process.
"use strict";
// Tests replace these in their modules.
const { openSync, writeSync, closeSync } = require("node:fs");
const { stringify } = JSON;
const { random } = Math;

// One run of one framework, or one process's share of it.
class Journal {
  #run = `${process.pid} ${process.hrtime.bigint()} ${random()}`;
  #keys = new Map();
  #unwritten = "";

  constructor(folder, framework) {
    this.folder = folder;
    this.#write({ type: "started", framework });
  }

  // Undefined inside another run, whether that is in this process or in one that started it.
  // The programs that tests start then meet no shim, and no hook unless the runner's own workers need it.
  static claim(framework, { hooksWorkers = false } = {}) {
    const { LEVERLAB_RECORDS, LEVERLAB_NODE_OPTION, NODE_OPTIONS = "", PATH } = process.env;
    if (!LEVERLAB_RECORDS) return undefined;
    const journal = new Journal(LEVERLAB_RECORDS, framework);
    journal.release = () => Object.assign(process.env, { LEVERLAB_RECORDS, NODE_OPTIONS }, PATH && { PATH });
    delete process.env.LEVERLAB_RECORDS;
    const isShim = (entry) => entry.startsWith(`${LEVERLAB_RECORDS}/`);
    if (PATH) process.env.PATH = PATH.split(":").filter((entry) => !isShim(entry)).join(":");
    if (!hooksWorkers) process.env.NODE_OPTIONS = NODE_OPTIONS.replace(LEVERLAB_NODE_OPTION, "").trim();
    return journal;
  }

  // `identity` is any value that stands for the test, since names may repeat.
  test(identity, path, titles, outcome, excused = false) {
    if (!this.#keys.has(identity)) this.#keys.set(identity, this.#keys.size);
    const key = `${this.#run} ${this.#keys.get(identity)}`;
    this.#write({ type: "test", key, path: path ?? "", name: titles.join(" > "), outcome, excused });
  }

  file(path, loaded) {
    this.#write({ type: "file", key: `${this.#run} ${path}`, path, loaded });
  }

  #write(event) {
    // UTF-8 cannot hold half a surrogate pair, and the reader refuses an escaped one.
    const line = stringify(event, (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value));
    this.#unwritten += `${line}\n`;
    this.flush();
  }

  flush() {
    try {
      const descriptor = openSync(`${this.folder}/journal`, "a");
      writeSync(descriptor, this.#unwritten);
      this.#unwritten = "";
      closeSync(descriptor);
    } catch {
      // A test has put a fake file system in place. The next write tries again.
    }
  }
}

module.exports = { Journal };
