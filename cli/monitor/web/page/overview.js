// The first page: how full the cluster is, who uses it, and why the rest wait.

import { h } from "./dom.js";
import { clock, count, duration, number, part, percent, size } from "./format.js";
import { mapCard } from "./nodes.js";
import { badge, bar, card, eventList, isPrivate, meter, named, note, table } from "./parts.js";
import { searchLink } from "./place.js";
import { usageCard, usageSource } from "./usage.js";

const SHOWN_EVENTS = 8;

const figure = (label, value, aside, drawing, caption) =>
  h("section.card.figure", h("h2", label), h(".value", h("b", value), h("span", aside)), drawing, h("p.faint", caption));

function loadFigure(label, load, format, tone) {
  const free = `${format(load.total - load.used - load.unavailable)} free`;
  return load.total > 0 && figure(label, percent(part(load)), `${format(load.used)} of ${format(load.total)}`,
    meter(load, tone), load.unavailable ? `${free}, ${format(load.unavailable)} out of service` : free);
}

const longestWait = (sum) => (sum.waiting_since ? duration(clock.now() - sum.waiting_since) : "");

function jobsFigure({ controller: { running, pending }, cluster }) {
  const wait = cluster.waiting_since ? `, the oldest for ${longestWait(cluster)}` : "";
  return figure("Jobs", number(running), "running",
    bar(running / Math.max(running + pending, 1), pending ? "good.before-pending" : "good"),
    `${number(pending)} pending${wait}`);
}

function partitionsCard({ partitions, private: hidden }) {
  const gauge = (key, tone) => (sum) => sum[key].total > 0 && h(".gauge", meter(sum[key], tone), percent(part(sum[key])));
  const link = ({ name }) => searchLink(`partition:${name}`);
  const columns = [
    ["Partition", "name", (sum) => [h("a", { href: link(sum) }, sum.name), " ", sum.state !== "UP" && badge(sum.state)]],
    !hidden.nodes && ["CPUs", "share", gauge("cpus")],
    partitions.some(({ gpus }) => gpus.total) && ["GPUs", "share.wide", gauge("gpus", "gpu")],
    !hidden.jobs && ["Running", "amount.right", (sum) => number(sum.running.jobs)],
    !hidden.jobs && ["Pending", "amount.right", (sum) => number(sum.pending.jobs)],
    !hidden.jobs && ["Longest wait", "wait.right.roomy", longestWait],
  ];
  return card("", "Partitions", null, partitions.length ? table(columns.filter(Boolean), partitions, link) : note("None can be shown."));
}

// Each row is [name, link, amount, caption].
function ranking(rows, tone, otherwise) {
  const most = Math.max(...rows.map(([, , amount]) => amount), 1);
  return !rows.length ? note(otherwise) : h(".ranking", rows.map(([name, href, amount, caption]) =>
    h("a", { href }, named(name), bar(amount / most, tone), h("span.faint", caption))));
}

const reasonsCard = ({ reasons, private: hidden }) =>
  card("", "Why jobs wait", null, hidden.jobs ? isPrivate("its jobs") : ranking(
    reasons.map(({ name, pending }) => [name, searchLink(`reason:${name.split(",")[0]}`, "pending"), pending.jobs, number(pending.jobs)]),
    "warning", "No job waits."));

const usersCard = ({ users, private: hidden }) =>
  card("", "Who runs the most", null, hidden.jobs ? isPrivate("its jobs") : ranking(
    users.map(({ name, running }) => [name, searchLink(`user:${name}`), running.cpus, count(running.cpus, "CPU")]),
    "busy", "The queue is empty."));

export default {
  title: "Overview",
  sources: (place) => ({ nodes: ["nodes"], usage: usageSource(place) }),
  draw: ({ summary, nodes, usage }, { measure }) => [
    h(".figures",
      loadFigure("CPUs", summary.cluster.cpus, number),
      loadFigure("GPUs", summary.cluster.gpus, number, "gpu"),
      loadFigure("Memory", summary.cluster.memory, size),
      jobsFigure(summary)),
    h(".columns",
      mapCard(nodes, summary, { measure }, 290),
      usageCard(usage, summary),
      partitionsCard(summary),
      reasonsCard(summary),
      card("", "What just happened", null,
        summary.events.length ? eventList(summary.events.slice(0, SHOWN_EVENTS)) : note("Nothing yet.")),
      usersCard(summary)),
  ],
};
