// Two trials of one case, side by side.

const OWN_VIEWS = { Diff: diffView, Answer: answerView, Files: submissionView };

function offers(trial, view) {
  if (view === "Files") return hasSubmitted(trial);
  return (view === "Answer" && trial.answer !== undefined) || data.views[view].some((name) => trial.files[name]);
}

const views = data.viewOrder.filter((view) => trials.some((trial) => offers(trial, view)));
const shown = { case: 0, arms: [0, 1], pair: [], view: undefined, viewIsChosen: false };

/** The diff where it has lines to read, else the answers, else the submitted files. */
function fittingView(pair) {
  const hasLines = (patch) => patch?.cut || patch?.files.some((file) => file.hunks);
  const hasWords = (answer) => answer?.cut || answer?.pieces[0].trim();
  const present = pair.filter(Boolean);
  if (present.some((trial) => hasLines(excerptOf(trial, DIFF_FILE)))) return "Diff";
  if (present.some((trial) => hasWords(answerOf(trial)))) return "Answer";
  return present.some(hasSubmitted) ? "Files" : views[0];
}

function trialFacts(trial) {
  const fact = (metric, column) => {
    const text = trial.shown[column];
    const saidByMark = metric.key === "passed" && ["pass", "fail", "wrong", "inconclusive"].includes(trial.mark);
    if (text === null || saidByMark || metric.graded) return null;
    return element(
      "div",
      {},
      element("dt", {}, metric.name),
      element("dd", { class: metric.rate && (trial.values[column] ? "is-pass" : "is-fail") }, text),
    );
  };
  const { source } = trial;
  const status = STATUS_NAMES[trial.status];
  const outcome = element("b", {}, `Trial ${numberOf(trial)}: ${MARK_NAMES[trial.mark]}`);
  return [
    element("p", { class: "outcome" }, markOf(trial.mark), outcome, status && tag(status, "caution")),
    source && element("p", { class: "aside source" }, "Reused from ", element("a", { href: source[1] }, source[0])),
    element("dl", { class: "facts" }, metrics.map(fact)),
    element("dl", { class: "texts" }, textList({ ...trial.texts, ...partTexts(trial) })),
    gradeList(trial),
  ];
}

function drawSide(side) {
  const name = side ? "Right" : "Left";
  const panel = byId("sides").children[side];
  const inCell = () => cases[shown.case].cells[shown.arms[side]].trials;
  const body = element("div", {});
  const picker = element("div", {});
  const showFacts = () =>
    fill(
      body,
      shown.pair[side]
        ? trialFacts(shown.pair[side])
        : element("p", { class: "aside" }, "This arm has no trial of this case."),
    );
  function chooseTrial(trial) {
    shown.pair[side] = trial;
    showFacts();
    drawView();
  }
  function showArm() {
    const items = inCell().map((trial) => ({
      text: numberOf(trial),
      value: trial,
      class: `is-${trial.mark}`,
      title: describe(trial),
    }));
    panel.className = `side colour-${arms[shown.arms[side]].colour}`;
    fill(picker, choices(`${name} trial`, "rounds", items, shown.pair[side], chooseTrial));
    showFacts();
  }
  function chooseArm({ target }) {
    shown.arms[side] = Number(target.value);
    shown.pair[side] = inCell().find((trial) => trial.mark !== shown.pair[1 - side]?.mark) ?? inCell()[0];
    showArm();
    drawView();
  }
  const armChoice = element(
    "select",
    { "aria-label": `${name} arm`, onchange: chooseArm },
    options(arms.map((arm) => arm.name)),
  );
  armChoice.value = shown.arms[side];
  fill(panel, element("header", { class: "arm" }, armChoice), picker, body);
  showArm();
}

function drawView() {
  if (!shown.view) return;
  const own = OWN_VIEWS[shown.view];
  const content = own ? [own(shown.pair)] : data.views[shown.view].map((name) => logView(shown.pair, name));
  fill(byId("view"), content.some(Boolean) ? content : notice("Neither trial has anything to show here."));
  search();
}

/** Searches the pair, and dims the case's other trials that have no match. */
function search() {
  findMatches();
  const pattern = searchPattern();
  shown.arms.forEach((arm, side) => {
    const labels = byId("sides").children[side].querySelectorAll(".rounds label");
    cases[shown.case].cells[arm].trials.forEach((trial, place) => {
      labels[place].classList.toggle("unmatched", Boolean(pattern) && !mentions(trial, shown.view, pattern));
    });
  });
}

/** Shows a case with the baseline on the left. Each of `chosen` takes the place of the trial that its side would get. */
function showCase(position, candidate, chosen = []) {
  Object.assign(shown, { case: position, arms: [0, candidate], pair: tellingPair(cases[position], candidate) });
  for (const trial of chosen) shown.pair[trial.arm ? 1 : 0] = trial;
  byId("case-choice").value = position;
  fill(byId("case-texts"), textList(cases[position].texts));
  [0, 1].forEach(drawSide);
  if (!shown.viewIsChosen) shown.view = fittingView(shown.pair);
  byId("view-choice")
    .querySelectorAll("input")
    .forEach((input, place) => (input.checked = views[place] === shown.view));
  drawView();
}

function openCase(position, arm, chosen) {
  showCase(position, arm || shown.arms[1] || 1, chosen);
  goTo("trials");
}

function startTrials() {
  fill(byId("sides"), element("div", {}), element("div", {}));
  fill(byId("case-choice"), options(cases.map((each) => each.id)));
  byId("case-choice").addEventListener("change", ({ target }) => showCase(Number(target.value), shown.arms[1] || 1));
  byId("evidence").hidden = !views.length;
  const chooseView = (view) => {
    Object.assign(shown, { view, viewIsChosen: true });
    drawView();
  };
  fill(
    byId("view-choice"),
    choices(
      "View",
      "tabs",
      views.map((view) => ({ text: view, value: view })),
      shown.view,
      chooseView,
    ),
  );
  byId("search").addEventListener("input", () => {
    search();
    revealMatch(0);
  });
  byId("search").addEventListener("keydown", ({ key, shiftKey }) => key === "Enter" && revealMatch(shiftKey ? -1 : 1));
  byId("previous-match").addEventListener("click", () => revealMatch(-1));
  byId("next-match").addEventListener("click", () => revealMatch(1));
  const { position, candidate } = mostTelling();
  showCase(position, candidate);
}
