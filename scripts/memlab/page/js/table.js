// SPDX-License-Identifier: GPL-2.0-or-later
// A sortable table that stays quick with any number of rows.

const TABLE_BATCH = 100;
const SHORTEST_BAR_PERCENT = 4;

/**
 * A column is {label, help, value(row), render(row), text, whole}: `value` sorts, `text` marks a column of
 * words, and `whole` draws a bar of value / whole. `details(row)`, if given, is what a row opens to.
 */
class SortableTable {
  constructor(columns, rows, { sortBy = 0, batch = TABLE_BATCH, details } = {}) {
    Object.assign(this, { columns, rows, batch, details });
    const heading = (column) =>
      el(
        "th",
        { scope: "col", class: column.text && "text", title: column.help },
        button(column.label, () => this.sort(column)),
      );
    this.headings = columns.map(heading);
    this.body = el("tbody");
    this.footer = el("div");
    const table = el("table", {}, el("thead", {}, el("tr", {}, this.headings)), this.body);
    this.node = el("div", {}, el("div", { class: "scroll" }, table), this.footer);
    this.sort(columns[sortBy]);
  }

  sort(column) {
    this.ascending = column === this.sorted ? !this.ascending : Boolean(column.text);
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
    const more = inBatches(this.rows, this.batch, this.body, (row) => this.renderRow(row));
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
    let opened = null;
    const toggle = () => {
      opened?.remove();
      opened = opened
        ? null
        : el("tr", { class: "opened" }, el("td", { colspan: this.columns.length }, this.details(row)));
      if (opened) line.after(opened);
      line.setAttribute("aria-expanded", Boolean(opened));
    };
    onKeys(line, { Enter: toggle, " ": toggle });
    return fill(line, { tabindex: 0, "aria-expanded": "false", onclick: toggle }, []);
  }
}

function amountColumn(label, unit, value, extra = {}) {
  const render = (row) => (value(row) ? formatAmount(value(row), unit) : el("span", { class: "place" }, "–"));
  return { label, value, render, ...extra };
}
