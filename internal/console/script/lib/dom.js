// Nothing here parses markup: strings only ever become text nodes.

const byId = (id) => document.getElementById(id);

// An attribute that is a function listens for the event of its name. Falsy children are left out.
function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...[children].flat(Infinity).filter(Boolean));
  return node;
}

const el = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const button = (label, click) => el("button", { type: "button", click }, label);
const badge = (text, tone) => el("span", { class: `badge ${tone}` }, text);
const aside = (text) => text && el("small", {}, text);

// Replaces only the children that differ, so that a refresh keeps the focus and the selection.
function update(parent, ...children) {
  const wanted = [...el("div", {}, children).childNodes];
  wanted.forEach((node, i) => {
    const current = parent.childNodes[i];
    if (!current) parent.append(node);
    else if (!current.isEqualNode(node)) current.replaceWith(node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// Returns a function that shows items as a table in the element with this ID.
//
// A column is {title, cell(item), kind?, when?()}, where kind is a CSS class. A row stays with
// its key(item), and so do its buttons. With no items the table says `empty`, or without
// that hides its section.
function table(id, { columns, key, empty }) {
  const [head, body] = [el("tr", {}), el("tbody", {})];
  const grid = el("div", { class: "table" }, el("table", {}, el("thead", {}, head), body));
  const placeholder = el("p", { class: "quiet", hidden: "" }, empty);
  byId(id).append(grid, placeholder);
  let rows = new Map();

  return (items) => {
    grid.hidden = items.length === 0;
    placeholder.hidden = !grid.hidden;
    if (!empty) grid.closest("section").hidden = grid.hidden;

    const shown = columns.filter((column) => column.when?.() ?? true);
    update(head, shown.map(({ title, kind = "" }) =>
      el("th", { scope: "col", class: kind }, kind === "actions" ? el("span", { class: "unseen" }, title) : title)));

    const previous = rows;
    rows = new Map();
    for (const item of items) {
      const name = JSON.stringify(key(item));
      const row = previous.get(name) ?? el("tr", {});
      update(row, shown.map(({ cell, kind = "" }) => el("td", { class: kind }, cell(item))));
      rows.set(name, row);
    }
    for (const [name, row] of previous) if (!rows.has(name)) row.remove();
    [...rows.values()].forEach((row, i) => {
      if (body.children[i] !== row) body.insertBefore(row, body.children[i] ?? null);
    });
  };
}

function notify(text, tone) {
  const notice = byId("notice");
  notice.replaceChildren(el("p", { class: tone }, text, button("Dismiss", () => notice.replaceChildren())));
}

const dialogLives = new Map();

// Opens a dialog, and returns a signal that ends the requests made for it when it closes.
function openDialog(id) {
  const [dialog, life] = [byId(id), new AbortController()];
  dialogLives.get(id)?.abort();
  dialogLives.set(id, life);
  // The event comes late, so it may be about the last time that this was open.
  dialog.addEventListener("close", () => dialog.open || life.abort(), { signal: life.signal });
  dialog.showModal();
  return life.signal;
}

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
}

for (const closer of document.querySelectorAll("[data-closes]")) {
  closer.addEventListener("click", () => closer.closest("dialog").close());
}
