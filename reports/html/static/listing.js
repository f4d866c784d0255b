// Filters for the list of experiments.

function startListing(body) {
  const rows = [...body.rows];
  const facets = [...document.querySelectorAll("[data-facet]")];
  const show = pagedRows(body, 50, "comparison", (row) => row);
  const matching = (row) =>
    facets.every(({ value, dataset }) => !value || row.dataset[dataset.facet] === value) &&
    containsEveryWord(row.textContent, byId("list-filter").value);
  const refresh = () => show(rows.filter(matching));
  for (const select of facets) {
    const values = [...new Set(rows.map((row) => row.dataset[select.dataset.facet]))].sort();
    select.append(...values.map((value) => element("option", {}, value)));
  }
  document.querySelector(".filters").addEventListener("input", refresh);
  refresh();
}

if (byId("list-rows")) startListing(byId("list-rows"));
