// The parts of trials' files that the page holds, and how a log is shown.

const notice = (...content) => element("p", { class: "notice" }, content);
const sideName = (trial) => `${arms[trial.arm].name}, trial ${trial.round}`;

/** Undefined where the trial has no such file; marked as cut where the page had no room for all of it. */
function excerptOf(trial, name) {
  const number = trial?.files[name]?.[1];
  if (number === undefined) return undefined;
  return number === null ? { cut: true, files: [], pieces: [] } : readJson(`excerpt-${number}`);
}

function cutNotice(trial, name) {
  const link = element("a", { href: `${trial.href}/${name}` }, `Open the full ${name} (${trial.files[name][0]})`);
  return element("p", { class: "notice caution" }, "Cut to keep this report small. ", link);
}

/** One row of the view: what `content(trial, side)` gives for each of the two trials. */
function filePair(pair, content) {
  const half = (trial, side) =>
    trial
      ? element(
          "div",
          { class: `colour-${arms[trial.arm].colour}`, "data-side": sideName(trial) },
          content(trial, side),
        )
      : element("div", {});
  return element("div", { class: "pair file" }, pair.map(half));
}

const scroller = (label, ...content) =>
  element("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": label }, content);

function logView(pair, name) {
  if (!pair.some((trial) => trial?.files[name])) return null;
  return filePair(pair, (trial) => {
    const excerpt = excerptOf(trial, name);
    const heading = element("h3", {}, name);
    if (!excerpt) return [heading, notice("This trial has none.")];
    const [start, end] = excerpt.pieces.map((piece) => element("pre", { class: "log searchable" }, piece));
    return [
      heading,
      excerpt.cut && cutNotice(trial, name),
      start && scroller(name, start, end && [notice("⋯ the middle is left out ⋯"), end]),
    ];
  });
}
