// Search in the two trials on show. Matches are painted over the text, so they may span word highlights.

const MOST_MATCHES = 2000;
let matches = [];
let currentMatch = 0;

function searchPattern() {
  const query = byId("search").value;
  return query ? new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi") : null;
}

function* rangesIn(block, pattern) {
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  let [node, passed] = [walker.nextNode(), 0];
  const point = (offset) => {
    while (offset > passed + node.length) [passed, node] = [passed + node.length, walker.nextNode()];
    return [node, offset - passed];
  };
  for (const found of block.textContent.matchAll(pattern)) {
    const range = new Range();
    range.setStart(...point(found.index));
    range.setEnd(...point(found.index + found[0].length));
    yield range;
  }
}

function* allRanges(pattern) {
  for (const block of byId("view").querySelectorAll(".searchable:not(.lines), .lines > div"))
    yield* rangesIn(block, pattern);
}

function findMatches() {
  const pattern = searchPattern();
  matches = [];
  for (const range of pattern ? allRanges(pattern) : []) if (matches.push(range) === MOST_MATCHES) break;
  CSS.highlights.set("match", new Highlight(...matches));
  chooseMatch(0);
}

function chooseMatch(position) {
  currentMatch = matches.length && (position + matches.length) % matches.length;
  CSS.highlights.set("current-match", new Highlight(...matches.slice(currentMatch, currentMatch + 1)));
  const total = `${matches.length}${matches.length === MOST_MATCHES ? "+" : ""}`;
  byId("match-count").value = matches.length ? `${currentMatch + 1} of ${total}` : searchPattern() ? "No matches" : "";
  byId("previous-match").disabled = byId("next-match").disabled = !matches.length;
}

function revealMatch(step) {
  chooseMatch(currentMatch + step);
  const range = matches[currentMatch];
  if (!range) return;
  const offCentre = (top, height) => range.getBoundingClientRect().top - top - height / 2;
  const box = range.endContainer.parentElement.closest(".scroller");
  box?.scrollBy(0, offCentre(box.getBoundingClientRect().top, box.clientHeight));
  if (Math.abs(offCentre(0, innerHeight)) > innerHeight / 3) scrollBy(0, offCentre(0, innerHeight));
}

/** What the page holds of a trial in one view. */
function searchedTexts(trial, view) {
  if (view === "Files") return submittedTexts(trial);
  if (view === "Answer") return answerOf(trial)?.pieces ?? [];
  return data.views[view].flatMap((name) => {
    const excerpt = excerptOf(trial, name);
    return excerpt?.pieces ?? excerpt?.files.flatMap((file) => [file.name, withoutMarks(file.hunks ?? "")]) ?? [];
  });
}

const mentions = (trial, view, pattern) => searchedTexts(trial, view).some((text) => text.search(pattern) >= 0);
