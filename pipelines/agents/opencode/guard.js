// An OpenCode plugin. OpenCode checks a path as it is written, so a link would lead its file tools to the login
// and the settings, which are mounted under /dev, or to its own variables in /proc.
import { readlinkSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";

const PRIVATE = /^\/(dev|proc)(\/|$)/;
const PATCHED = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/gm;
const MOST_LINKS = 40;

function leadsToPrivate(path) {
  const names = path.split("/");
  let reached = "/";
  for (let links = 0; names.length && links <= MOST_LINKS; ) {
    reached = join(reached, names.shift());
    if (PRIVATE.test(reached)) return true;
    try {
      const target = readlinkSync(reached);
      names.unshift(...target.split("/"));
      reached = isAbsolute(target) ? "/" : dirname(reached);
      links += 1;
    } catch {} // not a link
  }
  return false;
}

export const Guard = async ({ directory }) => ({
  "tool.execute.before": async (_, { args }) => {
    const patched = [...String(args?.patchText ?? "").matchAll(PATCHED)].map((match) => match[1].trim());
    for (const path of [args?.filePath, args?.path, ...patched].filter((path) => typeof path === "string")) {
      const whole = isAbsolute(path) ? path : `${directory}/${path}`;
      if (leadsToPrivate(whole) || leadsToPrivate(join(whole))) {
        throw new Error(`The user has specified a rule that keeps this tool from ${path}.`);
      }
    }
  },
});
