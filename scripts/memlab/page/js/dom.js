// SPDX-License-Identifier: GPL-2.0-or-later
// Builds elements and form controls. Strings only ever become text nodes, so symbols stay text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style")
      node.style.cssText = value; // the page's policy forbids the attribute
    else node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

/** Flattens nested lists of children and drops those that a condition left out. */
function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function setChildren(node, ...children) {
  node.replaceChildren(...present(children));
}

function panel(title, controls, ...body) {
  return el("section", { class: "panel" }, el("header", {}, el("h2", {}, title), controls), body);
}

function note(...text) {
  return el("p", { class: "note" }, text);
}

function warning(text) {
  return el("p", { class: "warning" }, text);
}

function button(label, onclick) {
  return el("button", { type: "button", onclick }, label);
}

/** Radio buttons drawn as one strip. Each option is {key, label, help}. */
function radioStrip(name, options, current, onChange) {
  const radio = ({ key, label, help }) =>
    el(
      "label",
      { title: help },
      el("input", {
        type: "radio",
        name,
        value: key,
        checked: key === current,
        onchange: () => onChange(key),
      }),
      el("span", {}, label),
    );
  return el("div", { class: "choice", role: "radiogroup", "aria-label": name }, options.map(radio));
}

/** The key that the address has under this word, or else the first option's. */
function chosen(word, options) {
  return (options.find(({ key }) => key === address.get(word)) ?? options[0]).key;
}

/** This control and the next two keep their state in the address, under `word`. */
function choice(name, word, options, onChange) {
  return radioStrip(name, options, chosen(word, options), (key) => {
    address.set({ [word]: key !== options[0].key && key });
    onChange(key);
  });
}

function isChecked(word, byDefault = false) {
  return address.get(word) === null ? byDefault : address.get(word) === "yes";
}

function checkbox(label, word, { byDefault = false, help }, onChange) {
  const onchange = ({ target: { checked } }) => {
    address.set({ [word]: checked !== byDefault && (checked ? "yes" : "no") });
    onChange();
  };
  const box = el("input", { type: "checkbox", name: label, checked: isChecked(word, byDefault), onchange });
  return el("label", { class: "check", title: help }, box, label);
}

function searchBox(placeholder, onChange) {
  const box = el("input", {
    type: "search",
    placeholder,
    value: address.get("search") ?? "",
    "aria-label": placeholder,
    spellcheck: "false",
    autocomplete: "off",
  });
  const check = () => (box.ariaInvalid = box.value.trim() && !searched() ? "true" : null);
  box.addEventListener("input", () => {
    address.set({ search: box.value }, { gradual: true });
    check();
    onChange();
  });
  check();
  return box;
}

/** A test for strings, or null if nothing valid is searched for. Text is literal unless typed as /pattern/. */
function searched() {
  try {
    return textTest(address.get("search")?.trim());
  } catch {
    return null;
  }
}

function textTest(query) {
  if (!query) return null;
  if (/^\/.+\/$/.test(query)) {
    const pattern = new RegExp(query.slice(1, -1), "i");
    return (text) => pattern.test(text);
  }
  const wanted = query.toLowerCase();
  return (text) => text.toLowerCase().includes(wanted);
}

/** Shows items a batch at a time, so that a list of any length appears at once. Returns the "more" button. */
function inBatches(key, items, batchSize, container, render) {
  let shown = 0;
  const showUpTo = (count) => {
    for (; shown < Math.min(count, items.length); shown++)
      container.append(...present([render(items[shown], shown)]));
    more.hidden = shown === items.length;
    more.textContent = `Show more (${formatCount(items.length - shown)} left)`;
  };
  const onclick = () => {
    address.set({ [`more-${key}`]: shown + batchSize }, { gradual: true });
    showUpTo(shown + batchSize);
  };
  const more = el("button", { type: "button", class: "more", onclick });
  showUpTo(Math.max(batchSize, ...address.numbers(`more-${key}`)));
  return more;
}

function batchedList(key, items, batchSize, render, attributes = {}) {
  const list = el("div", attributes);
  return [list, inBatches(key, items, batchSize, list, render)];
}

/** Calls draw when the node first gets a width, and whenever that changes. */
function onWidthChange(node, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (!node.clientWidth || node.clientWidth === width) return;
    width = node.clientWidth;
    requestAnimationFrame(draw); // drawing changes the height, which an observer must not do
  }).observe(node);
}

/** Runs the action named by the pressed key, leaving the browser's own shortcuts alone. */
function onKeys(node, actions) {
  node.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

function card(label, amount, detail, attributes = {}) {
  return el(
    attributes.href ? "a" : "div",
    { class: "card", ...attributes },
    el("span", {}, label),
    el("strong", {}, amount),
    el("small", {}, detail),
  );
}

function findingSection(name, title, summary, ...body) {
  return el(
    "article",
    { class: `finding ${name}` },
    el("header", {}, el("h3", {}, title), note(summary)),
    body,
  );
}
