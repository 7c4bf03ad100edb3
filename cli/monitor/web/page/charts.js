// Charts over time. The shapes stretch with their box, and the labels are ordinary text.

import { h } from "./dom.js";
import { cssPercent, dayOf, minuteOf, secondOf } from "./format.js";

const TICK_SECONDS = [5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400, 172800, 604800];
const MOST_TICKS = 6;

// Round local times between two others, as fractions of the way.
export function ticksOf(start, end) {
  const step = TICK_SECONDS.find((seconds) => (end - start) / seconds <= MOST_TICKS) ?? end - start;
  const zone = new Date(start * 1000).getTimezoneOffset() * 60;
  const timeOf = step < 60 ? secondOf : minuteOf;
  const ticks = [];
  for (let time = Math.ceil((start - zone) / step) * step + zone; time < end; time += step) {
    ticks.push({ at: (time - start) / (end - start), label: (time - zone) % 86400 ? timeOf(time) : dayOf(time) });
  }
  return ticks.filter(({ at }) => at > 0.04 && at < 0.96);
}

export const timeAxis = (ticks) =>
  h(".time-axis", ticks.map(({ at, label }) => h("span", { style: `left:${cssPercent(at)}` }, label)));

const trace = (points) => points.map(([x, y]) => `${(x * 1000).toFixed(1)},${(100 - y * 100).toFixed(2)}`).join("L");

// Each series has a tone, and pieces: lists of [x, y] from 0 to 1, with gaps between them.
// `describe` gives the tip for an x.
export function plot(series, levels, describe) {
  const probe = ({ clientX }, element) => {
    const box = element.getBoundingClientRect();
    const x = Math.min(Math.max((clientX - box.left) / box.width, 0), 1);
    return describe(x);
  };
  const shapes = series.map(({ tone, pieces }) => pieces.map((points) => [
    h(`path.area.${tone}`, { d: `M${trace([[points[0][0], 0], ...points, [points.at(-1)[0], 0]])}Z` }),
    h(`path.line.${tone}`, { d: `M${trace(points)}` }),
  ]));
  return h(".plot", { props: { probe } },
    levels.map(([y, label]) => h(".level", { style: `bottom:${cssPercent(y)}` }, h("span", label))),
    h("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": "true" }, shapes));
}

export const tipLine = (tone, label, value) => h(".tip-line", h(`i.swatch.${tone}`), label, h("b", value));
