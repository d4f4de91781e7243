// SPDX-License-Identifier: GPL-2.0-or-later
// Start-up: the theme, the choice of heap, and the tabs, which follow the address's fragment.

class App {
  constructor(profile) {
    this.profile = profile;
    this.main = document.querySelector("main");
    this.tabs = document.getElementById("tabs");
    this.heapChoice = el("div");
    const onchange = ({ target }) => this.choose(target.selectedIndex, this.heap.name);
    const scopes = profile.scopes.map((name) => el("option", {}, name));
    this.tabs.after(
      el(
        "div",
        { class: "choosers" },
        this.heapChoice,
        scopes.length > 1 && el("select", { "aria-label": "Process or moment", onchange }, scopes),
      ),
    );
    this.main.addEventListener("heap", ({ detail }) => {
      const radio = [...this.heapChoice.querySelectorAll("input")].find(({ value }) => value === detail);
      radio.focus();
      radio.click();
    });
    onKeys(this.tabs, {
      ArrowLeft: () => this.stepTab(-1),
      ArrowRight: () => this.stepTab(1),
    });
    addEventListener("hashchange", () => this.followAddress());
    addEventListener("keydown", (event) => this.shortcut(event));
    this.choose(0);
  }

  choose(scope, name) {
    const heaps = this.profile.heaps.filter((heap) => heap.scope === scope);
    const named = (wanted) => heaps.find((heap) => heap.name === wanted) ?? heaps[0];
    const options = heaps.map((heap) => ({ key: heap.name, label: heap.name }));
    setChildren(
      this.heapChoice,
      (heaps.length > 1 || heaps[0].name !== "malloc") && [
        el("span", { class: "note" }, "Heap"),
        choice("Heap", options, named(name).name, (key) => this.showHeap(named(key))),
      ],
    );
    this.showHeap(named(name));
  }

  showHeap(heap) {
    this.heap = heap;
    this.views = views.filter((view) => view.applies?.(heap, this.profile) ?? true);
    this.rendered = new Map();
    this.main.replaceChildren();
    const tab = ({ id, title }) => el("a", { id: `tab-${id}`, href: `#${id}`, role: "tab" }, title);
    setChildren(this.tabs, this.views.map(tab));
    this.followAddress();
  }

  followAddress() {
    const [id, word] = location.hash.slice(1).split("/");
    const view = (this.view = this.views.find((candidate) => candidate.id === id) ?? this.views[0]);
    tooltip.hide();
    if (!this.rendered.has(view)) {
      const container = el("div", {
        id: `view-${view.id}`,
        role: "tabpanel",
        "aria-labelledby": `tab-${view.id}`,
      });
      this.rendered.set(view, container);
      this.main.append(container);
      setChildren(container, view.render(this.heap, this.profile, container));
    }
    for (const [other, container] of this.rendered) container.hidden = other !== view;
    for (const [i, other] of this.views.entries()) {
      fill(
        this.tabs.children[i],
        { "aria-selected": String(other === view), tabindex: other === view ? 0 : -1 },
        [],
      );
    }
    this.tabs.children[this.views.indexOf(view)].scrollIntoView({ block: "nearest", inline: "nearest" });
    if (word) this.rendered.get(view).dispatchEvent(new CustomEvent("open", { detail: word }));
  }

  openTab(index) {
    location.hash = this.views[index].id;
    this.followAddress(); // at once, for the next key may come before the browser's event
    this.tabs.children[index].focus();
  }

  stepTab(step) {
    this.openTab((this.views.indexOf(this.view) + step + this.views.length) % this.views.length);
  }

  shortcut(event) {
    if (
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      event.target.matches("[type=search], [type=number], select")
    )
      return;
    const search = this.rendered.get(this.view).querySelector("input[type=search]");
    if (event.key === "/" && search) search.focus();
    else if (/^[1-9]$/.test(event.key) && event.key <= this.views.length) this.openTab(event.key - 1);
    else return;
    event.preventDefault();
  }
}

/** The system's theme holds until the button is pressed. */
function offerThemes() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const toggle = document.getElementById("theme");
  const use = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    toggle.textContent = dark ? "Light" : "Dark";
  };
  use(system.matches);
  system.addEventListener("change", () => use(system.matches));
  toggle.addEventListener("click", () => use(root.dataset.theme !== "dark"));
}

async function start() {
  offerThemes();
  try {
    new App(await unpackProfile(document.getElementById("profile").textContent));
    document.body.dataset.state = "ready";
  } catch (error) {
    setChildren(
      document.querySelector("main"),
      note(`This page is damaged, or the browser is older than 2023: ${error}`),
    );
    document.body.dataset.state = "failed";
    throw error;
  }
}

start();
