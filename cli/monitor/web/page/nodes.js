// The map of the nodes, and those that are out of service.

import { h } from "./dom.js";
import { number } from "./format.js";
import { troubledNodes } from "./map.js";
import { badge, card, choice, isPrivate, legend, named, note, once, searchBox, table } from "./parts.js";
import { nodeLink } from "./place.js";

const MOST_LISTED = 100;

export function mapCard(nodes, summary, { measure, search }, height, extraTool) {
  if (summary.private.nodes) return card("map", "Nodes", null, isPrivate("its nodes"));
  const { cluster } = summary;
  const measures = [["", "CPUs"], ["memory", "Memory"], ...(cluster.gpus.total ? [["gpus", "GPUs"]] : [])];
  return card("map", "Nodes", [extraTool, choice("measure", measures)],
    once(nodes, () => h("node-map", { props: { asked: { nodes, measure, search, height } } })),
    legend(Object.entries(cluster.nodes).map(([look, many]) => many > 0 && [look, `${number(many)} ${look}`])));
}

function troubleCard(nodes) {
  const troubled = troubledNodes(nodes);
  const columns = [
    ["Node", "id", ({ name }) => h("a", { href: nodeLink(name) }, name)],
    ["State", "state", ({ look }) => badge(look.toUpperCase())],
    ["Reason", "name", ({ reason }) => named(reason)],
  ];
  return card("", "Out of service", null,
    troubled.length ? table(columns, troubled.slice(0, MOST_LISTED), ({ name }) => nodeLink(name)) : note("Every node takes jobs."),
    troubled.length > MOST_LISTED && note(`And ${number(troubled.length - MOST_LISTED)} more.`));
}

export default {
  title: "Nodes",
  sources: () => ({ nodes: ["nodes"] }),
  draw: ({ nodes, summary }, place) => [
    mapCard(nodes, summary, place, Math.max(innerHeight - 260, 400), searchBox("Find a node")),
    nodes?.rows?.length > 0 && troubleCard(nodes),
  ],
};
