// The panel for one job or node: what it is, why it stands as it does, and what has happened to it.

import { h } from "./dom.js";
import { count, duration, jobSeconds, moment, number, secondOf, size } from "./format.js";
import { badge, bar, eventList, jobColumns, jobResources, meter, named, note, once, table } from "./parts.js";
import { jobLink, linkWith, nodeLink, searchLink } from "./place.js";

export const closeLink = () => linkWith({ job: null, node: null });

const heading = (title, state, subtitle) =>
  h(".details-head",
    h("h2", title), state && badge(state), h("a.close", { href: closeLink(), "aria-label": "Close" }, "×"),
    subtitle && h("p", named(subtitle)));

const section = (title, ...content) => h("section", h("h3", title), content);

// Each is [label, value], and is left out without a value.
const facts = (rows) => h("dl", rows.map(([label, value]) => (value ? [h("dt", label), h("dd", value)] : null)));

const explanation = (why) =>
  section("Why", h(".why", once(why, ({ lines }) => lines.map(({ kind, text, command, time }) =>
    h(`.why-${kind}`, h("p", text, time > 0 && h("span.faint", ` (${moment(time)})`)), command && h("code", command))))));

function progress(job) {
  const seconds = jobSeconds(job);
  return job.limit && job.phase !== "pending" ? [`${duration(seconds)} of ${duration(job.limit)}`, bar(seconds / job.limit)] : duration(seconds);
}

function jobFacts(job) {
  const search = (key) => job[key] && h("a", { href: searchLink(`${key}:${job[key]}`) }, named(job[key]));
  const isPending = job.phase === "pending";
  return facts([
    ["User", search("user")], ["Account", search("account")], ["Partition", job.partition], ["QOS", job.qos],
    ["Tasks waiting", job.tasks > 1 && number(job.tasks)],
    ["Resources", [jobResources(job), job.memory > 0 && `, ${size(job.memory)}`, ` on ${count(job.node_count, "node")}`]],
    [isPending ? "Planned nodes" : "Nodes", /[[,]/.test(job.nodes) ? job.nodes : job.nodes && h("a", { href: nodeLink(job.nodes) }, job.nodes)],
    ["Reservation", job.reservation], ["Depends on", job.dependency], ["Priority", isPending && number(job.priority)],
    ["Submitted", moment(job.submit, secondOf)],
    [isPending ? "Planned start" : "Started", job.start && moment(job.start, secondOf)],
    ["Ended", job.phase === "ended" && job.end && moment(job.end, secondOf)],
    [isPending ? "Waited" : "Time", progress(job)], ["Time limit", isPending && job.limit && duration(job.limit)],
    ["Exit", job.phase === "ended" && job.start && (job.signal ? `signal ${job.signal}` : `status ${job.exit_code}`)],
  ]);
}

function jobEvent(event) {
  if (event.step) return ["step ", event.step, " ", event.name !== event.step && named(event.name)];
  return [event.state === "RUNNING" && `on ${event.nodes}`, event.actor && ` by ${event.actor}`];
}

function drawJob({ job: past, why }, place) {
  if (!past?.job) return [heading(`Job ${place.job}`), once(past)];
  const { job, runs, events } = past;
  const { id, state, time } = jobColumns;
  return [
    heading(`Job ${job.id}`, job.state, job.name),
    explanation(why),
    section("Details", jobFacts(job)),
    section("History", events.length ? eventList(events, jobEvent) : note("Its events are no longer stored."),
      past.more_events && note("And more, which sluice events lists.")),
    runs.length > 1 && section("Runs and tasks",
      table([id, state, time, ["Nodes", "name", (run) => run.nodes]], runs, (run) => jobLink(run.ref)),
      past.more_runs && note("And more, which sacct lists.")),
  ];
}

function drawNode({ node, why, jobs }, place) {
  if (!node?.name) return [heading(place.node), once(node)];
  const load = (each, format, tone) => each.total > 0 && [`${format(each.used)} of ${format(each.total)}`, meter(each, tone)];
  const { id, name, user, cpus } = jobColumns;
  return [
    heading(node.name, node.look.toUpperCase(), node.reason),
    explanation(why),
    section("Details", facts([
      ["CPUs", load(node.cpus, number)], ["Memory", load(node.memory, size)], ["GPUs", load(node.gpus, number, "gpu")],
      ["Load", node.load.toFixed(2)], ["State", node.state], ["Partitions", node.partitions.join(", ")],
      ["Features", node.features], ["Devices", node.gres], ["Reservation", node.reservation],
      ["Comment", node.comment && named(node.comment)], ["Booted", node.boot && moment(node.boot)],
    ])),
    jobs?.total > 0 && section("Jobs", table([id, name, user, cpus], jobs.rows, (job) => jobLink(job.ref)),
      jobs.total > jobs.rows.length && note(h("a", { href: searchLink(`node:${node.name}`) }, `All ${number(jobs.total)}`))),
  ];
}

export default {
  sources: ({ job, node }) =>
    job ? { job: ["job", { id: job }], why: ["why", { job }] }
      : node ? { node: ["node", { name: node }], why: ["why", { node }], jobs: ["jobs", { search: `node:${node}`, show: "running" }] }
        : {},
  draw: (answers, place) => h(".details-body", (place.job ? drawJob : drawNode)(answers, place)),
};
