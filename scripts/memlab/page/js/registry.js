// SPDX-License-Identifier: GPL-2.0-or-later
// The list of tabs. Each file in views/ adds one, and knows nothing of the others.

const views = [];

/**
 * A view is {id, title, order, applies(heap, profile), render(heap, profile)}. `render` returns the tab's elements
 * in the state that the address asks for. A view may add to the overview with `finding(heap)`.
 */
function addView(view) {
  views.push(view);
  views.sort((a, b) => a.order - b.order);
}
