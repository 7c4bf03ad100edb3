// The queue. The server searches and sorts, so the page holds one screenful however long it is.

import { h } from "./dom.js";
import { clock, duration, number } from "./format.js";
import { card, choice, isPrivate, jobColumns, note, once, searchBox, table } from "./parts.js";
import { jobLink, linkWith } from "./place.js";

const SORTED_BY = new Set(["id", "name", "user", "partition", "time", "cpus", "gpus"]);
const JOB_ID = /^\d+([_+]\d+)?$/;

function whereOrWhy(job) {
  if (job.phase !== "pending") return job.nodes;
  const start = job.start > clock.now() && ` · starts in ${duration(job.start - clock.now())}`;
  return [job.reason, h("span.faint", start)];
}

// A heading sorts down, then up, then goes back to the order of the queue.
function sortable(key, [heading, ...rest], sort) {
  if (!SORTED_BY.has(key)) return [heading, ...rest];
  const turns = rest[0].includes("right") ? [`-${key}`, key] : [key, `-${key}`];
  const arrow = { [key]: " ↑", [`-${key}`]: " ↓" }[sort] ?? "";
  return [h("a", { href: linkWith({ sort: turns[turns.indexOf(sort) + 1], page: null }) }, heading, arrow), ...rest];
}

function pager({ first, total, rows, page_size: pageSize }) {
  const page = first / pageSize + 1, last = Math.ceil(total / pageSize);
  const turn = (to, label) => h("a.button", { href: to >= 1 && to <= last && linkWith({ page: to }) }, label);
  return (last > 1 || page > 1) && h(".pager",
    h("span.faint", rows.length > 0 && `${number(first + 1)}–${number(first + rows.length)} of ${number(total)}`),
    turn(Math.min(page - 1, last), "Previous"), turn(page + 1, "Next"));
}

function list(jobs, { search = "", sort }) {
  const columns = Object.entries(jobColumns).map(([key, column]) => sortable(key, column, sort));
  const id = search.trim();
  return [
    jobs.rows.length
      ? table([...columns, ["Nodes or reason", "place.wide", whereOrWhy]], jobs.rows, (job) => jobLink(job.ref))
      : note([search ? "No job here matches. " : "There are no jobs here.",
        JOB_ID.test(id) && h("a", { href: jobLink(id) }, `Look for job ${id} in the history.`)]),
    pager(jobs),
  ];
}

function phases(counts) {
  const label = (text, many) => [text, counts && h("span.faint", number(many))];
  const { running, pending, ended } = counts ?? {};
  return choice("show", [
    ["", label("Queue", running + pending)], ["running", label("Running", running)],
    ["pending", label("Pending", pending)], ["ended", label("Ended", ended)],
  ], { page: null });
}

export default {
  title: "Jobs",
  sources: ({ search, show, sort, page }) => ({ jobs: ["jobs", { search, show, sort, page }] }),
  draw: ({ jobs, summary }, place) =>
    summary.private.jobs
      ? card("", "Jobs", null, isPrivate("its jobs"))
      : card("queue", "Jobs", [searchBox("Search, or user:ada node:n7…"), phases(jobs?.counts)],
        once(jobs, () => list(jobs, place))),
};
