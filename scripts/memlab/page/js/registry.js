// SPDX-License-Identifier: GPL-2.0-or-later
// The list of tabs. Each file in views/ adds one, and knows nothing of the others.

const views = [];

/**
 * A view is {id, title, order, applies(heap, profile), render(heap, profile, container)}. `render` runs when the tab is
 * first shown for a heap and returns its elements. A link to "#id/word" opens the tab and sends the view's
 * container an "open" event with the word as its detail. A view may add to the overview with `finding(heap)`.
 */
function addView(view) {
  views.push(view);
  views.sort((a, b) => a.order - b.order);
}
