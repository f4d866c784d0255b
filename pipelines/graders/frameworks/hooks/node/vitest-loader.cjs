// A module hook. Vitest exports no way to add a reporter from outside, so this wraps the function that makes them.
"use strict";
const WRAP = '\ncreateReporters = globalThis[Symbol.for("leverlab.vitest")](createReporters);\n';

function wrapped(url, loaded) {
  const source = url.includes("/vitest/dist/") && loaded.source ? Buffer.from(loaded.source).toString() : "";
  return /^(async )?function createReporters\(/m.test(source) ? { ...loaded, source: source + WRAP } : loaded;
}

exports.load = async (url, context, next) => wrapped(url, await next(url, context));
exports.loadSync = (url, context, next) => wrapped(url, next(url, context));
