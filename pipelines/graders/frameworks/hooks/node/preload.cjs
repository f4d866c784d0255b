// Node loads this before every program that the test command starts.
"use strict";
const Module = require("node:module");
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");

if (process.env.LEVERLAB_RECORDS || process.env.LEVERLAB_JEST_RUN) {
  const patches = [require("./jest.cjs").patch, require("./mocha.cjs").patch];
  const load = Module._load;
  Module._load = function (request) {
    return patches.reduce((exported, patch) => patch(request, exported), load.apply(this, arguments));
  };
}

if (process.env.LEVERLAB_RECORDS && isMainThread) {
  // The shim left PATH to start this process, but a package's script may yet replace NODE_OPTIONS.
  const shims = path.join(process.env.LEVERLAB_RECORDS, "hooks/shims/node");
  if (process.env.PATH && !process.env.PATH.split(path.delimiter).includes(shims)) {
    process.env.PATH = shims + path.delimiter + process.env.PATH;
  }
  require("./node-test.cjs").install();
  require("./vitest.cjs").install();
}
