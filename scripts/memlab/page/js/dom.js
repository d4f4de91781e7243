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

function button(label, onclick) {
  return el("button", { type: "button", onclick }, label);
}

/** Radio buttons drawn as one strip. Each option is {key, label, help}. */
function choice(name, options, chosen, onChange) {
  const radio = ({ key, label, help }) =>
    el(
      "label",
      { title: help },
      el("input", {
        type: "radio",
        name,
        value: key,
        checked: key === chosen,
        onchange: () => onChange(key),
      }),
      el("span", {}, label),
    );
  return el("div", { class: "choice", role: "radiogroup", "aria-label": name }, options.map(radio));
}

function checkbox(label, checked, onChange) {
  const onchange = (event) => onChange(event.target.checked);
  return el(
    "label",
    { class: "check" },
    el("input", { type: "checkbox", name: label, checked, onchange }),
    label,
  );
}

/** Calls back with a test for strings, or null when empty. Text is literal unless typed as /pattern/. */
function searchBox(placeholder, onChange) {
  const oninput = ({ target }) => {
    target.removeAttribute("aria-invalid");
    let test = null;
    try {
      test = textTest(target.value.trim());
    } catch {
      target.setAttribute("aria-invalid", "true");
    }
    onChange(test);
  };
  return el("input", {
    type: "search",
    placeholder,
    "aria-label": placeholder,
    spellcheck: "false",
    oninput,
  });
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
function inBatches(items, batchSize, container, render) {
  let shown = 0;
  const more = el("button", { type: "button", class: "more", onclick: showBatch });
  function showBatch() {
    container.append(...items.slice(shown, shown + batchSize).map((item, i) => render(item, shown + i)));
    shown += batchSize;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${formatCount(items.length - shown)} left)`;
  }
  showBatch();
  return more;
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
