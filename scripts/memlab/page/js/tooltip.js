// SPDX-License-Identifier: GPL-2.0-or-later
// The one tooltip that every chart shares.

const tooltip = {
  node: document.getElementById("tooltip"),

  show({ clientX, clientY }, ...content) {
    const { node } = this;
    setChildren(node, content);
    node.hidden = false;
    const beside = (at, size, room) => Math.max(4, at + 14 + size > room ? at - 14 - size : at + 14);
    const left = beside(clientX, node.offsetWidth, document.documentElement.clientWidth);
    node.style.translate = `${left}px ${beside(clientY, node.offsetHeight, innerHeight)}px`;
  },

  hide() {
    this.node.hidden = true;
  },
};
