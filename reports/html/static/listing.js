// Filters for the list of experiments.

// A screening has the verdicts of all its parts.
const valuesOf = (row, facet) => row.dataset[facet].split(",");

function startListing(body) {
  const rows = [...body.rows];
  const facets = [...document.querySelectorAll("[data-facet]")];
  const show = pagedRows(body, 50, "result", (row) => row);
  const matching = (row) =>
    facets.every(({ value, dataset }) => !value || valuesOf(row, dataset.facet).includes(value)) &&
    containsEveryWord(row.textContent, byId("list-filter").value);
  const refresh = () => show(rows.filter(matching));
  for (const select of facets) {
    const values = [...new Set(rows.flatMap((row) => valuesOf(row, select.dataset.facet)))].sort();
    select.append(...values.map((value) => element("option", {}, value)));
  }
  document.querySelector(".filters").addEventListener("input", refresh);
  refresh();
}

if (byId("list-rows")) startListing(byId("list-rows"));
