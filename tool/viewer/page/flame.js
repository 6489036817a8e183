// The flame graph: one for threads, one for asynchronous zones and one for the GPU.

import { paintOf } from './colors.js';
import { button, byId, element } from './dom.js';
import { counted, roughTime } from './format.js';
import { ROW_PX } from './layout.js';
/** @import { FlameNode } from './api.js' */

const NARROWEST = 0.0015; // of the width
const LABELLED = 0.02;
const BARS_MAX = 4000;

/**
 * Shows a node across the whole width, under its ancestors. A click does that to any bar.
 * @param {HTMLElement} graph @param {FlameNode[]} nodes @param {Map<number, number[]>} children
 * @param {number} focus
 */
function drawGraph(graph, nodes, children, focus) {
  /** @type {number[]} */
  const path = [];
  for (let index = focus; index >= 0; index = nodes[index].parent) path.unshift(index);
  const bars = path.map((index, depth) => ({ index, depth, left: 0, width: 1 }));
  for (let at = bars.length - 1; at < bars.length && bars.length < BARS_MAX; at++) {
    const { index, depth, width } = bars[at];
    const inside = children.get(index) ?? [];
    // GPU work inside a range can overlap, and so add up to more than the range.
    const wholeNs = Math.max(nodes[index].totalNs, inside.reduce((sum, child) => sum + nodes[child].totalNs, 0));
    let { left } = bars[at];
    for (const child of inside) {
      const share = (width * nodes[child].totalNs) / wholeNs;
      if (share >= NARROWEST) bars.push({ index: child, depth: depth + 1, left, width: share });
      left += share;
    }
  }
  const made = bars.map(({ index, depth, left, width }) => {
    const { name, tint, count, totalNs, selfNs } = nodes[index];
    const bar = button('', width < LABELLED ? '' : `${name} · ${roughTime(totalNs)}`, () => drawGraph(graph, nodes, children, index).focus());
    const percent = ((100 * totalNs) / nodes[path[0]].totalNs).toFixed(1);
    Object.assign(bar.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${depth * ROW_PX}px` });
    if (depth) {
      Object.assign(bar.style, { background: paintOf(tint).fill, color: paintOf(tint).ink });
      bar.title = `${name}\n${roughTime(totalNs)} (${percent}%) in ${counted(count, 'zone')}\n${roughTime(selfNs)} self`;
    }
    return bar;
  });
  graph.style.height = `${(bars[bars.length - 1].depth + 1) * ROW_PX}px`;
  graph.replaceChildren(...made);
  return made[path.length - 1];
}

/** @param {FlameNode[]} nodes */
export function showFlame(nodes) {
  const longestFirst = [...nodes.keys()].sort((a, b) => nodes[b].totalNs - nodes[a].totalNs);
  const children = Map.groupBy(longestFirst, (index) => nodes[index].parent);
  const graphs = (children.get(-1) ?? []).sort().map((root) => {
    const graph = element('div', 'flame');
    drawGraph(graph, nodes, children, root);
    return graph;
  });
  byId('flame').replaceChildren(graphs.length ? element('div', '', ...graphs) : element('p', 'hint', 'There are no zones here.'));
}
