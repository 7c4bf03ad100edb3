// Utilization over time: from the server's own samples for the last hour, and else from the accounts.

import { plot, ticksOf, timeAxis, tipLine } from "./charts.js";
import { h } from "./dom.js";
import { moment, number, part, percent, secondOf } from "./format.js";
import { card, choice, isPrivate, legend, note, once } from "./parts.js";

const SAMPLE_SECONDS = 5, LONGEST_SILENCE = 60;
const RESOURCES = [["cpus", "busy", "CPUs"], ["gpus", "gpu", "GPUs"]];

export const usageSource = ({ span }) => (span ? ["usage", { span }] : ["samples"]);

// Where nothing was seen, the line has a gap. Each piece begins a step early, so that one point shows.
function piecesOf(points, key, xOf, isLive) {
  const step = isLive ? SAMPLE_SECONDS : points[1].time - points[0].time;
  const pieces = [];
  let last = -Infinity;
  for (const point of points.filter((each) => each[key].total)) {
    const [middle, level] = [point.time + (isLive ? 0 : step / 2), part(point[key])];
    if (point.time - last > (isLive ? LONGEST_SILENCE : step)) pieces.push([[xOf(middle - step), level]]);
    pieces.at(-1).push([xOf(middle), level]);
    last = point.time;
  }
  pieces.at(-1).push([xOf(last + step), pieces.at(-1).at(-1)[1]]);
  return pieces;
}

function chart({ points, end: accountedUntil }) {
  const isLive = !accountedUntil;
  const shown = RESOURCES.filter(([key]) => points.some((point) => point[key].total));
  if (!shown.length) return note("Nothing has been recorded yet.");
  const end = accountedUntil ?? points.at(-1).time;
  const start = Math.min(points[0].time, end - SAMPLE_SECONDS);
  const xOf = (time) => Math.min(Math.max((time - start) / (end - start), 0), 1);
  const describe = (x) => {
    const point = points.findLast(({ time }) => xOf(time) <= x);
    return point?.cpus.total > 0 && [
      h("b", isLive ? secondOf(point.time) : moment(point.time)),
      shown.map(([key, tone, label]) => tipLine(tone, label, percent(part(point[key])))),
      isLive && h(".faint", `${number(point.running)} running, ${number(point.pending)} pending`),
    ];
  };
  const series = shown.map(([key, tone]) => ({ tone, pieces: piecesOf(points, key, xOf, isLive) }));
  return [
    h(".chart", plot(series, [0, 0.25, 0.5, 0.75, 1].map((y) => [y, percent(y)]), describe), timeAxis(ticksOf(start, end))),
    legend(shown.map(([, tone, label]) => [tone, `${label} allocated`])),
  ];
}

export const usageCard = (usage, summary) =>
  card("usage", "Utilization", choice("span", [["", "Live"], ["day", "Day"], ["week", "Week"], ["month", "Month"]]),
    summary.private.nodes ? isPrivate("its nodes") : once(usage, chart));
