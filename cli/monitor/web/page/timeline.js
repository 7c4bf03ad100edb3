// What is to come: the CPUs that are spoken for, and below them the jobs and reservations.

import { plot, ticksOf, timeAxis, tipLine } from "./charts.js";
import { h } from "./dom.js";
import { count, cssPercent, moment, number } from "./format.js";
import { card, choice, isPrivate, jobResources, legend, named, note, once } from "./parts.js";
import { jobLink, linkWith } from "./place.js";

function forecast({ start, end, cpus, running, planned }) {
  const slots = running.cpus.length;
  const both = running.cpus.map((held, i) => held + planned.cpus[i]);
  const top = Math.max(cpus.total, ...both, 1);
  const steps = (values) => [values.flatMap((value, i) => [[i / slots, value / top], [(i + 1) / slots, value / top]])];
  const describe = (x) => {
    const slot = Math.min(Math.floor(x * slots), slots - 1);
    return [
      h("b", moment(start + (slot / slots) * (end - start))),
      tipLine("busy", "Running", count(running.cpus[slot], "CPU")),
      tipLine("planned", "Planned", count(planned.cpus[slot], "CPU")),
    ];
  };
  return plot(
    [{ tone: "planned.solid", pieces: steps(both) }, { tone: "busy.solid", pieces: steps(running.cpus) }],
    [0, 0.5, 1].map((y) => [y, number(y * top)]), describe);
}

function lanes(plan, ticks) {
  const xOf = (time) => Math.min(Math.max((time - plan.start) / (plan.end - plan.start), 0), 1);
  const lane = (tone, item, label, caption, href) => {
    const [from, to] = [xOf(item.start), item.end ? xOf(item.end) : 1];
    const times = `${moment(item.start)} to ${item.end ? moment(item.end) : "no limit"}`;
    const probe = () => [h("b", label()), h("div", caption), h(".faint", times), h(".faint", item.nodes)];
    return h("a.lane", { href, props: { probe } },
      h(".label", label()),
      h(".track", from < 1
        ? h(`.span.${tone}`, { style: `left:${cssPercent(from)};width:${cssPercent(to - from)}` }, h("span", caption))
        : h("span.later.faint", `${moment(item.start)} →`)));
  };
  const jobLane = (tone) => (job) =>
    lane(tone, job, () => [h("span.faint", job.id), " ", named(job.name)], `${job.user} · ${jobResources(job)}`, jobLink(job.ref));
  const section = (title, rows) => rows.length > 0 && [h("h3", title), rows];
  const { running, planned } = plan;
  return h(".lanes",
    h(".rules", ticks.map(({ at }) => h("i", { style: `left:${cssPercent(at)}` }))),
    section("Reservations", plan.reservations.map((each) => lane("reserved", each, () => named(each.name), count(each.cpus, "CPU")))),
    section(running.count > running.jobs.length ? `Running: the largest of ${number(running.count)}` : "Running", running.jobs.map(jobLane("busy"))),
    section(planned.count > planned.jobs.length ? `Planned: the first of ${number(planned.count)}` : "Planned", planned.jobs.map(jobLane("planned"))));
}

function draw(plan) {
  const ticks = ticksOf(plan.start, plan.end);
  return [
    legend([["busy", "CPUs of running jobs, until their time limits"], ["planned", "CPUs planned for waiting jobs"]]),
    h(".chart", forecast(plan), timeAxis(ticks)),
    lanes(plan, ticks),
    plan.unplanned > 0 && note(`Waiting without a planned start: ${count(plan.unplanned, "job")}.`),
  ];
}

function partitionMenu(partitions, chosen) {
  const onchange = ({ target }) => location.assign(linkWith({ partition: target.value }));
  return partitions.length > 1 && h("select", { "aria-label": "Partition", props: { onchange } },
    h("option", { props: { value: "" }, selected: !chosen }, "All partitions"),
    partitions.map(({ name }) => h("option", { selected: name === chosen }, name)));
}

export default {
  title: "Timeline",
  sources: ({ hours, partition }) => ({ plan: ["timeline", { hours, partition }] }),
  draw: ({ plan, summary }, { partition }) =>
    summary.private.jobs
      ? card("", "Timeline", null, isPrivate("its jobs"))
      : card("timeline", "Timeline",
        [partitionMenu(summary.partitions, partition), choice("hours", [["4", "4 hours"], ["", "24 hours"], ["168", "7 days"]])],
        once(plan, draw)),
};
