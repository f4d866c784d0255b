// The blind judge's answer and reasons for each pair.

const ORDERS = [...document.querySelectorAll(".judgements thead th")].slice(2).map((heading) => heading.textContent);

function judgementRow({ case: position, arm, round, winner, reasons }) {
  const judged = [0, arm].flatMap((side) =>
    cases[position].cells[side].trials.filter((trial) => trial.round === round),
  );
  const pair = judged.length
    ? linkButton(cases[position].id, () => openCase(position, arm, judged))
    : cases[position].id;
  const preferred = { baseline: arms[0], candidate: arms[arm] }[winner];
  return element(
    "tr",
    {},
    element(
      "th",
      { scope: "row" },
      pair,
      element("small", {}, `trial ${round}${arms.length > 2 ? ` of ${arms[arm].name}` : ""}`),
    ),
    element("td", {}, preferred ? armLabel(preferred) : element("span", { class: "faint" }, winner ?? "unreadable")),
    ORDERS.map((order, place) => element("td", { "data-order": order }, element("div", {}, reasons[place] ?? "–"))),
  );
}

const startJudge = () => pagedRows(byId("judgement-rows"), 6, "pair", judgementRow)(data.judgements);
