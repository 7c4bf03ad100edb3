// Numbers and times, as people read them.

export const clock = {
  offset: 0, // the controller's clock less the browser's, in seconds
  now: () => Math.floor(Date.now() / 1000) + clock.offset,
};

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
export const number = (value) => numbers.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const part = ({ used, total }) => (total ? Math.min(used / total, 1) : 0);
export const percent = (fraction) => `${Math.round(fraction * 100)}%`;
export const cssPercent = (fraction) => `${(fraction * 100).toFixed(2)}%`;
export const words = (state) => state[0] + state.slice(1).toLowerCase().replaceAll("_", " ");

export function size(mebibytes) {
  const units = ["MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(mebibytes, 1)) / 10), units.length - 1);
  return `${Number((mebibytes / 1024 ** power).toPrecision(4)).toLocaleString("en", { maximumFractionDigits: 1 })} ${units[power]}`;
}

// In its two largest units: 3h 20m.
export function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];
  const first = units.findIndex(([length]) => seconds >= length);
  if (first < 0) return "0s";
  const [length, letter] = units[first];
  const [nextLength, nextLetter] = units[first + 1] ?? [1, ""];
  const rest = Math.floor((seconds % length) / nextLength);
  return `${Math.floor(seconds / length)}${letter}${rest ? ` ${rest}${nextLetter}` : ""}`;
}

const formatter = (options) => {
  const format = new Intl.DateTimeFormat("en-GB", options);
  return (time) => format.format(time * 1000);
};
export const minuteOf = formatter({ hour: "2-digit", minute: "2-digit" });
export const secondOf = formatter({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const dayOf = formatter({ day: "numeric", month: "short" });

// With the day, unless that is today.
export function moment(time, timeOf = minuteOf) {
  const isToday = dayOf(time) === dayOf(clock.now()) && Math.abs(time - clock.now()) < 86400;
  return isToday ? timeOf(time) : `${dayOf(time)} ${timeOf(time)}`;
}

export const jobSeconds = (job) => job.seconds ?? Math.max(clock.now() - job.clock, 0);
