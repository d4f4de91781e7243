// SPDX-License-Identifier: GPL-2.0-or-later
// A sortable table that stays quick with any number of rows.

const TABLE_BATCH = 100;
const SHORTEST_BAR_PERCENT = 4;

/**
 * A column is {label, help, value(row), render(row), text, whole}: `value` sorts, `text` marks a column of
 * words, and `whole` draws a bar of value / whole. `details(row, key, sortedColumn)`, if given, is what a row opens to.
 * The address keeps the order and the open rows under `key`, so a row that opens must be a number.
 */
class SortableTable {
  constructor(key, columns, rows, { sortBy = 0, batch = TABLE_BATCH, details } = {}) {
    Object.assign(this, { key, columns, rows, batch, details });
    const heading = (column) =>
      el(
        "th",
        { scope: "col", class: column.text && "text", title: column.help },
        button(column.label, () => {
          const ascending = column === this.sorted ? !this.ascending : Boolean(column.text);
          address.set({ [`sort-${key}`]: `${columns.indexOf(column)}${ascending ? "up" : "down"}` });
          this.sort(column, ascending);
        }),
      );
    this.headings = columns.map(heading);
    this.body = el("tbody");
    this.footer = el("div");
    const table = el("table", {}, el("thead", {}, el("tr", {}, this.headings)), this.body);
    this.node = el("div", {}, el("div", { class: "scroll" }, table), this.footer);
    const column = columns[address.numbers(`sort-${key}`)[0]] ?? columns[sortBy];
    this.sort(column, address.get(`sort-${key}`)?.endsWith("up") ?? Boolean(column.text));
  }

  sort(column, ascending) {
    this.ascending = ascending;
    this.sorted = column;
    for (const [i, heading] of this.headings.entries()) {
      if (this.columns[i] === column)
        heading.setAttribute("aria-sort", this.ascending ? "ascending" : "descending");
      else heading.removeAttribute("aria-sort");
    }
    this.setRows(this.rows);
  }

  setRows(rows) {
    const keys = rows.map((row) => this.sorted.value(row));
    const sign = this.ascending ? 1 : -1;
    const order = rows
      .map((_, i) => i)
      .sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0));
    this.rows = order.map((i) => rows[i]);
    this.body.replaceChildren();
    const more = inBatches(this.key, this.rows, this.batch, this.body, (row) => this.renderRow(row));
    setChildren(this.footer, rows.length > 0 ? more : note("Nothing matches."));
  }

  renderRow(row) {
    const cell = (column) => {
      const percent = column.whole ? (100 * column.value(row)) / column.whole : 0;
      const style = percent >= SHORTEST_BAR_PERCENT && `--share:${percent}%`;
      return el("td", { class: column.text && "text", style }, (column.render ?? column.value)(row));
    };
    const line = el("tr", {}, this.columns.map(cell));
    if (!this.details) return line;
    const key = `${this.key}.${row}`;
    const details = () =>
      el(
        "tr",
        { class: "opened" },
        el("td", { colspan: this.columns.length }, el("div", {}, this.details(row, key, this.sorted))),
      );
    let opened = address.isOpen(key) && details();
    const toggle = () => {
      if (opened) opened.remove();
      opened = !opened && details();
      if (opened) line.after(opened);
      line.setAttribute("aria-expanded", Boolean(opened));
      address.setOpen(key, Boolean(opened));
    };
    onKeys(line, { Enter: toggle, " ": toggle });
    return [
      fill(line, { tabindex: 0, "aria-expanded": String(Boolean(opened)), onclick: toggle }, []),
      opened,
    ];
  }
}

function amountColumn(label, unit, value, extra = {}) {
  const render = (row) => (value(row) ? amountText(value(row), unit) : el("span", { class: "place" }, "–"));
  return { label, value, render, ...extra };
}
