// Each trial's grades and their reasons: by grader, and in the trial's own panel.

const FIRST_REASONS = 5;

/** A grade with no value broke, which is neither a pass nor a fail. `rank` puts those first, then the failures. */
function gradeOf([position, value, text, place]) {
  const grader = data.graders[position];
  const mark = value === null ? "broke" : !grader.rate ? "scored" : value ? "held" : "unheld";
  const rank = { broke: 0, unheld: 1 }[mark] ?? 2;
  return { grader, rank, mark, text: text ?? "broke", reason: data.reasons[place] };
}

const gradeItem = ({ mark, text, reason }, subject) =>
  element(
    "li",
    { class: `is-${mark}` },
    markOf(mark),
    subject,
    element("span", { class: "grade" }, text),
    reason && element("p", {}, reason),
  );

function gradeList(trial) {
  const items = trial.grades?.map(gradeOf).map((grade) => gradeItem(grade, element("b", {}, grade.grader.name)));
  return items && element("ul", { class: "grades", "aria-label": "Grades" }, items);
}

function reasonColumn(position, arm) {
  const found = trials
    .filter((trial) => trial.arm === arm)
    .flatMap((trial) => {
      const grade = trial.grades?.find(([grader]) => grader === position);
      return grade ? [{ trial, ...gradeOf(grade) }] : [];
    })
    .sort((a, b) => a.rank - b.rank || a.trial.case - b.trial.case || a.trial.round - b.trial.round);
  const item = ({ trial, ...grade }) =>
    gradeItem(
      grade,
      linkButton(`${cases[trial.case].id}, trial ${numberOf(trial)}`, () => openCase(trial.case, arm, [trial])),
    );
  const list = element("ul", { class: "grades" });
  const more = element("button", { type: "button", onclick: () => extend(FIRST_REASONS * 10) });
  function extend(length) {
    list.append(...found.slice(list.children.length, list.children.length + length).map(item));
    more.hidden = list.children.length === found.length;
    more.textContent = `Show more (${(found.length - list.children.length).toLocaleString("en")} left)`;
  }
  extend(FIRST_REASONS);
  const totals = inWords(tally(found, (grade) => (grade.mark === "scored" ? "measured" : grade.text)));
  const heading = element("h3", {}, armLabel(arms[arm]), element("small", {}, totals || "No trial was graded."));
  return element("div", {}, heading, list, more);
}

function startGraders() {
  document.querySelectorAll(".grader").forEach((row, position) => {
    const draw = () =>
      fill(
        row.querySelector(".reasons-by-arm"),
        arms.map((_, arm) => reasonColumn(position, arm)),
      );
    row.addEventListener("toggle", draw, { once: true });
  });
}
