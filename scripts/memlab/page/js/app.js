// SPDX-License-Identifier: GPL-2.0-or-later
// Start-up: the theme, the choice of heap, and the tabs, which follow the address's fragment.

class App {
  constructor(profile) {
    this.profile = profile;
    this.main = document.querySelector("main");
    this.tabs = document.getElementById("tabs");
    if (profile.heaps.length > 1) {
      const onchange = ({ target }) => this.showHeap(profile.heaps[target.selectedIndex]);
      this.tabs.after(
        el(
          "select",
          { "aria-label": "Heap", onchange },
          profile.heaps.map(({ label }) => el("option", {}, label)),
        ),
      );
    }
    onKeys(this.tabs, {
      ArrowLeft: () => this.stepTab(-1),
      ArrowRight: () => this.stepTab(1),
    });
    addEventListener("hashchange", () => this.followAddress());
    addEventListener("keydown", (event) => this.shortcut(event));
    this.showHeap(profile.heaps[0]);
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
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("[type=search], select"))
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
