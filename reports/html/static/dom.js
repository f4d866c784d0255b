// Building blocks. A page's scripts are joined into one function, so they share these names.

const byId = (id) => document.getElementById(id);
const readJson = (id) => JSON.parse(byId(id).textContent);
const counted = (total, noun) => `${total.toLocaleString("en")} ${noun}${total === 1 ? "" : "s"}`;
const data = readJson("data");

/** Strings among the children become text, never markup; null, false and "" are left out. */
function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) parent.append(child);
  return parent;
}

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  return fill(made, children);
}

function goTo(id) {
  byId(id).scrollIntoView();
  byId(id).focus({ preventScroll: true });
}

const tag = (text, tone = "") => element("span", { class: `tag ${tone}` }, text);
const armLabel = (arm) => element("span", { class: `arm colour-${arm.colour}` }, arm.name);
const linkButton = (text, onclick) => element("button", { type: "button", class: "link", onclick }, text);
const options = (labels) => labels.map((label, position) => element("option", { value: position }, label));

/** A group of radio buttons. Each item is {text, value} and may have a class and a title. */
function choices(label, kind, items, chosen, onChoose) {
  const button = ({ text, value, ...attributes }) => {
    const input = { type: "radio", name: label, checked: value === chosen, "aria-label": attributes.title };
    return element("label", attributes, element("input", { ...input, onchange: () => onChoose(value) }), text);
  };
  return element("div", { class: `choices ${kind}`, role: "radiogroup", "aria-label": label }, items.map(button));
}

/** Returns a function that shows a list in a table's body, a page at a time so that a long one stays quick. */
function pagedRows(body, pageSize, noun, rowOf) {
  const table = body.closest("table");
  const footer = element("td", { colspan: table.tHead.rows[0].cells.length });
  const foot = table.appendChild(element("tfoot", {}, element("tr", {}, footer)));
  const status = element("span", { role: "status" });
  const more = element("button", { type: "button", onclick: () => extend(pageSize * 4) }, "Show more");
  let items = [];
  function extend(length) {
    body.append(...items.slice(body.rows.length, body.rows.length + length).map(rowOf));
    more.hidden = body.rows.length === items.length;
    foot.hidden = more.hidden && items.length > 0;
    status.textContent = items.length ? `${body.rows.length} of ${counted(items.length, noun)}` : `No ${noun} matches.`;
  }
  fill(footer, status, more);
  return (shown) => {
    items = shown;
    fill(body);
    extend(pageSize);
  };
}

function containsEveryWord(text, query) {
  const lower = text.toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word));
}
