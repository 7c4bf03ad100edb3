// The pieces that several views are made of.

import { h } from "./dom.js";
import { count, cssPercent, duration, jobSeconds, moment, number, part, secondOf, words } from "./format.js";
import { here, jobLink, linkWith, nodeLink } from "./place.js";

export const card = (kind, title, tools, ...content) =>
  h(`section.card.${kind}`, h(".card-head", h("h2", title), tools), content);

export const note = (text) => h("p.note", text);
export const isPrivate = (what) => note(`This cluster keeps ${what} private (PrivateData).`);

// Draws an answer of the server's, or says why there is none.
export const once = (answer, draw) => (!answer ? note("Loading…") : answer.error ? note(answer.error) : draw(answer));

export const bar = (fraction, tone = "") =>
  h(".meter", h(`i.${tone}`, { style: `width:${cssPercent(Math.min(fraction, 1))}` }));

export const meter = (load, tone = "") =>
  h(".meter",
    h(`i.${tone}`, { style: `width:${cssPercent(part(load))}` }),
    h("i.unavailable", { style: `width:${cssPercent(part({ ...load, used: load.unavailable }))}` }));

// Links that set one value of the address. The empty one is its default.
export function choice(key, options, alsoSet = {}) {
  const chosen = here()[key] ?? "";
  return h(".choice", options.map(([value, label]) =>
    h("a", { href: linkWith({ [key]: value, ...alsoSet }), "aria-current": value === chosen }, label)));
}

export function searchBox(placeholder) {
  const oninput = ({ target }) => location.replace(linkWith({ search: target.value, page: null }));
  return h("input.search", {
    type: "search", placeholder, "aria-label": "Search", maxlength: 128, spellcheck: "false", autocapitalize: "off",
    props: { value: here().search ?? "", oninput },
  });
}

export const legend = (items) =>
  h(".legend", items.map((item) => item && h("span", h(`i.swatch.${item[0]}`), item[1])));

// Each column is [heading, classes, row => content].
export const table = (columns, rows, linkOf) =>
  h("table",
    h("thead", h("tr", columns.map(([heading, classes]) => h(`th.${classes}`, heading)))),
    h("tbody", rows.map((row) => {
      const onclick = ({ target }) => {
        if (!target.closest("a") && getSelection().isCollapsed) location.assign(linkOf(row));
      };
      return h(linkOf ? "tr.linked" : "tr", linkOf ? { props: { onclick } } : {},
        columns.map(([, classes, cell]) => h(`td.${classes}`, cell(row))));
    })));

const TONES = {
  good: /^(RUNNING|CONFIGURING|COMPLETING|IDLE|UP|RESUME)/,
  warning: /^(PENDING|SUSPENDED|STOPPED|REQUEUE|RESV_DEL|SPECIAL|PREEMPTED|DRAIN|INACTIVE)/,
  bad: /^(FAIL|TIMEOUT|NODE_FAIL|BOOT_FAIL|DEADLINE|OUT_OF_MEMORY|DOWN|NOT_RESP|NO_RESP)/,
  busy: /^(COMPLETED|ALLOCATED|MIXED)/,
};
export const toneOf = (state) => Object.keys(TONES).find((tone) => TONES[tone].test(state)) ?? "plain";
export const badge = (state) => h(`span.badge.${toneOf(state)}`, words(state));

// Text that a user chose cannot reorder its neighbours, whatever its script.
export const named = (text) => h("bdi", { title: text.length > 24 && text }, text);

export const jobResources = (job) =>
  [count(job.cpus, "CPU"), job.gpus && count(job.gpus, "GPU")].filter(Boolean).join(", ");

export const jobColumns = {
  id: ["Job", "id", (job) => h("a", { href: jobLink(job.ref) }, job.id)],
  name: ["Name", "name", (job) => named(job.name)],
  user: ["User", "user", (job) => named(job.user)],
  partition: ["Partition", "partition.wide", (job) => job.partition],
  state: ["State", "state", (job) => badge(job.state)],
  time: ["Time", "time.right", (job) => duration(jobSeconds(job))],
  cpus: ["CPUs", "amount.right.roomy", (job) => number(job.cpus)],
  gpus: ["GPUs", "amount.right.wide", (job) => (job.gpus ? number(job.gpus) : "")],
};

function eventSubject(event) {
  if (event.job) {
    const link = h("a", { href: jobLink(event.job.replace(/_\[.*/, "")) }, event.job);
    return [link, " ", named(event.name), h("span.faint", ` of ${event.user}`, event.nodes && ` on ${event.nodes}`)];
  }
  return event.topic === "node" ? h("a", { href: nodeLink(event.name) }, event.name) : named(event.name || event.topic);
}

export const eventList = (events, describe = eventSubject) =>
  h("ol.events", events.map((event) =>
    h("li",
      h("time", moment(event.time, secondOf)),
      h("span", event.state && badge(event.state)),
      h("span.what", describe(event), " ", h("bdi.faint", event.detail)))));
