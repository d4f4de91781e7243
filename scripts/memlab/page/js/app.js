// SPDX-License-Identifier: GPL-2.0-or-later
// Start-up: the theme, the choice of heap, and the tabs, which all follow the address.

class App {
  constructor(profile) {
    this.profile = profile;
    this.main = document.querySelector("main");
    this.tabs = document.getElementById("tabs");
    this.heapChoice = el("div");
    const onchange = ({ target }) => this.go(address.linkToSubject({ scope: target.selectedIndex }));
    const scopes = profile.scopes.map(({ name }) => el("option", {}, name));
    this.scopeChoice = el("select", { "aria-label": "Process or moment", onchange }, scopes);
    this.tabs.after(el("div", { class: "choosers" }, this.heapChoice, scopes.length > 1 && this.scopeChoice));
    onKeys(this.tabs, {
      ArrowLeft: () => this.stepTab(-1),
      ArrowRight: () => this.stepTab(1),
    });
    addEventListener("popstate", () => this.followAddress());
    addEventListener("click", (event) => {
      const link = event.target.closest("a[href]");
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.go(link.hash);
    });
    addEventListener("keydown", (event) => this.shortcut(event));
    this.followAddress();
  }

  go(link) {
    address.flush();
    location.hash = link;
    this.followAddress(); // at once, for the next key may come before the browser's event
    scrollTo(0, 0);
  }

  followAddress() {
    // The tab that is left keeps its view, and its link leads back to that.
    const left = this.rendered?.get(this.view);
    if (left) {
      left.words = String(address.words);
      this.tabOf(this.view).href = fragment(this.view.id, address.words);
    }
    address.read();
    tooltip.hide();

    const { heaps } = this.profile;
    const [scope = 0] = address.numbers("scope");
    const { family } = heaps.find((heap) => heap.scope === scope) ?? heaps[0];
    const heap = family.find(({ name }) => name === address.get("heap")) ?? family[0];
    if (heap !== this.heap) this.showHeap(heap);
    this.showView(this.views.find(({ id }) => id === address.tab) ?? this.views[0]);
  }

  showHeap(heap) {
    const { family } = heap;
    if (family !== this.heap?.family) {
      const options = family.map(({ name }) => ({ key: name, label: name }));
      const onChange = (name) => this.go(address.linkToSubject({ heap: name }));
      setChildren(
        this.heapChoice,
        (family.length > 1 || heap.name !== "malloc") && [
          el("span", { class: "note" }, "Heap"),
          radioStrip("Heap", options, heap.name, onChange),
        ],
      );
    }
    for (const radio of this.heapChoice.querySelectorAll("input")) radio.checked = radio.value === heap.name;
    this.scopeChoice.selectedIndex = heap.scope;
    const { command, subtitle } = this.profile.scopes[heap.scope];
    const title = document.querySelector("h1");
    title.textContent = title.title = command;
    title.nextElementSibling.textContent = subtitle;
    this.heap = heap;
    this.views = views.filter((view) => view.applies?.(heap, this.profile) ?? true);
    this.rendered = new Map();
    setChildren(this.main, heap.caveats.map(warning));
    const tab = ({ id, title }) => el("a", { id: `tab-${id}`, href: address.linkTo(id), role: "tab" }, title);
    setChildren(this.tabs, this.views.map(tab));
  }

  showView(view) {
    this.view = view;
    address.tab = view.id;
    if (this.rendered.get(view)?.words !== String(address.words)) this.render(view);
    for (const [other, { container }] of this.rendered) container.hidden = other !== view;
    for (const other of this.views)
      fill(
        this.tabOf(other),
        { "aria-selected": String(other === view), tabindex: other === view ? 0 : -1 },
        [],
      );
    // A click on the tab that is open already starts it afresh.
    this.tabOf(view).href = address.linkTo(view.id);
  }

  render(view) {
    const container = el("div", {
      id: `view-${view.id}`,
      role: "tabpanel",
      "aria-labelledby": `tab-${view.id}`,
    });
    const stale = this.rendered.get(view)?.container;
    if (stale) {
      // Charts get their height a frame later. Without this, Back would scroll the page up.
      container.style.minHeight = `${stale.offsetHeight}px`;
      setTimeout(() => (container.style.minHeight = ""), 200);
      stale.remove();
    }
    this.rendered.set(view, { container });
    this.main.append(container);
    address.isBeingShown = true;
    try {
      setChildren(container, view.render(this.heap, this.profile));
    } finally {
      address.isBeingShown = false;
    }
  }

  tabOf(view) {
    return this.tabs.children[this.views.indexOf(view)];
  }

  openTab(index) {
    if (this.views[index] !== this.view) this.go(this.tabs.children[index].hash);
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
    const search = this.rendered.get(this.view).container.querySelector("input[type=search]");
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
