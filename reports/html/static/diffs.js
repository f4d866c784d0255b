// Two trials' patches, file by file.

const DIFF_FILE = data.views.Diff[0];
// words.py puts these two characters around changed words.
const WORD_MARKS = /[\x91\x92]/g;
const LINE_KINDS = { "+": "added", "-": "removed" };

const withoutMarks = (text) => text.replace(WORD_MARKS, "");
const linesOf = (file) => (file?.hunks ?? "").split("\n").slice(0, -1);

/** `others` holds the other trial's lines in the same file; changes that it lacks are marked as this side's own. */
function diffLines(file, others) {
  let [oldNumber, newNumber] = [0, 0];
  return linesOf(file).map((line) => {
    const sign = line[0];
    if (sign === "@" || sign === "\\") {
      const starts = line.match(/^@@ -(\d+)\S* \+(\d+)/);
      if (starts) [oldNumber, newNumber] = [Number(starts[1]), Number(starts[2])];
      return element("div", { class: "hunk" }, line);
    }
    const kind = LINE_KINDS[sign];
    const gutter = `${sign === "-" ? oldNumber : newNumber} ${kind ? sign : " "}`;
    if (sign !== "+") oldNumber += 1;
    if (sign !== "-") newNumber += 1;
    const unshared = kind && others && !others.has(withoutMarks(line));
    const words = line
      .slice(1)
      .split(WORD_MARKS)
      .map((text, place) => (place % 2 ? element("mark", {}, text) : text));
    return element("div", { class: kind && `${kind}${unshared ? " unshared" : ""}`, "data-gutter": gutter }, words);
  });
}

function fileHeading(name, file) {
  const atLeast = file?.cut ? "≥ " : "";
  return element(
    "h3",
    {},
    element("span", { class: file && "searchable" }, name),
    file?.remark && element("small", {}, file.remark),
    file?.added && element("span", { class: "good" }, `${atLeast}+${file.added}`),
    file?.removed && element("span", { class: "bad" }, `${atLeast}−${file.removed}`),
  );
}

function diffView(pair) {
  const patches = pair.map((trial) => excerptOf(trial, DIFF_FILE));
  const files = patches.map((patch) => filesByName(patch?.files));
  const names = namesIn(files);
  const absence = (side, otherwise) =>
    !patches[side] ? "No diff was stored." : patches[side].cut ? "Not among the files shown." : otherwise;
  const rows = names.map((name) =>
    filePair(pair, (trial, side) => {
      const [file, other] = [files[side].get(name), files[1 - side].get(name)];
      if (!file) return [fileHeading(name), notice(absence(side, "Not changed in this trial."))];
      const otherIsWhole = other ? !other.cut : patches[1 - side] && !patches[1 - side].cut;
      const others = otherIsWhole && new Set(linesOf(other).map(withoutMarks));
      const lines =
        file.hunks && scroller(name, element("div", { class: "lines searchable" }, diffLines(file, others)));
      return [
        fileHeading(name, file),
        lines || notice("No lines to show."),
        file.cut && notice("⋯ not all of this file is shown ⋯"),
      ];
    }),
  );
  const cuts =
    patches.some((patch) => patch?.cut) &&
    filePair(pair, (trial, side) => patches[side]?.cut && cutNotice(trial, DIFF_FILE));
  if (!names.length)
    return cuts || filePair(pair, (trial, side) => notice(absence(side, "This trial changed nothing.")));
  const key = element("span", { class: "aside unshared-key" }, "a change that only this side made");
  return [fileList("Changed files", names, rows, key), cuts, rows];
}
