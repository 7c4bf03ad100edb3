// Asks the server for a pulse each second, and fetches what is on the screen when that has changed.
// A page in a hidden tab asks nothing.

import details, { closeLink } from "./details.js";
import { followPointer, h, show } from "./dom.js";
import { clock, duration } from "./format.js";
import jobs from "./jobs.js";
import nodes from "./nodes.js";
import overview from "./overview.js";
import { once } from "./parts.js";
import { here, linkTo, queryOf } from "./place.js";
import shares from "./shares.js";
import timeline from "./timeline.js";

const VIEWS = new Map(Object.entries({ overview, nodes, jobs, timeline, shares }));
const PULSE_MS = 1000, PATIENCE_MS = 30000;

const byId = (id) => document.getElementById(id);
const viewAt = (place) => VIEWS.get(place.view) ?? overview;
const urlOf = ([path, values = {}]) => `api/${path}${queryOf(values)}`;

let pulse = {};

async function fetchText(url) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const isJson = response.headers.get("Content-Type") === "application/json";
    return isJson ? { text: await response.text(), isPassing: response.status === 503 } : {};
  } catch {
    return {};
  }
}

// One thing on the screen, and the server's latest answer for it. It has one request open at a time.
class Source {
  async renew(url, keepsOld) {
    if (url !== this.url && !keepsOld) this.text = this.answer = undefined;
    this.url = url;
    const stamp = `${url} ${pulse.version}`;
    if (this.isBusy || stamp === this.stamp) return;
    this.isBusy = true;
    const { text, isPassing } = await fetchText(url);
    this.isBusy = false;
    if (url !== this.url) return this.renew(this.url, keepsOld);
    this.stamp = text && !isPassing ? stamp : undefined;
    if (!text || text === this.text || (isPassing && this.answer)) return;
    [this.text, this.answer] = [text, JSON.parse(text)];
    draw();
  }
}

// The sources of the view, or of the panel.
class Feed {
  sources = new Map();

  // While a search is typed, the old rows stay until the new ones come. Another job's details must not.
  constructor(keepsOld) {
    this.keepsOld = keepsOld;
  }

  follow(wanted) {
    this.sources = new Map(Object.keys(wanted).map((key) => [key, this.sources.get(key) ?? new Source()]));
    for (const [key, source] of this.sources) source.renew(urlOf(wanted[key]), this.keepsOld);
  }

  get answers() {
    return Object.fromEntries([...this.sources].map(([key, source]) => [key, source.answer]));
  }
}

const viewFeed = new Feed(true), detailsFeed = new Feed(false);

function health(controller) {
  if (pulse.trouble) return ["bad", "No answer"];
  if (!controller) return ["plain", "Connecting"];
  if (!controller.paired) return ["good", "Live"];
  return controller.in_step ? ["good", "Live, standby in step"] : ["warning", "Live, standby behind"];
}

function header(place, summary) {
  const [tone, words] = health(summary?.controller);
  return h(".bar",
    h("a.brand", { href: "#" }, h("img", { src: "icon.svg", alt: "Sluice" }), h("h1", summary?.name ?? "Sluice")),
    h("nav", [...VIEWS].map(([view, each]) =>
      h("a", { href: linkTo({ view }), "aria-current": each === viewAt(place) && "page" }, each.title))),
    h(".health", { title: summary?.controller && `In control: ${summary.controller.host}` }, h(`i.swatch.${tone}`), words));
}

function draw() {
  const place = here(), view = viewAt(place), answers = viewFeed.answers, { summary } = answers;
  const age = pulse.read_at > 0 && ` What you see is ${duration(clock.now() - pulse.read_at)} old.`;
  document.title = `${view.title} · ${summary?.name ?? "Sluice"}`;
  show(byId("header"), header(place, summary));
  show(byId("trouble"), pulse.trouble && h("p", `${pulse.trouble}.`, age));
  show(byId("view"), once(summary, () => view.draw(answers, place)));
  const panel = byId("details"), isWanted = Boolean(place.job || place.node);
  show(panel, isWanted && details.draw(detailsFeed.answers, place));
  if (isWanted !== panel.open) isWanted ? panel.showModal() : panel.close();
}

function refresh() {
  const place = here();
  viewFeed.follow({ summary: ["summary"], ...viewAt(place).sources(place) });
  detailsFeed.follow(details.sources(place));
  draw();
}

async function beat() {
  setTimeout(beat, PULSE_MS);
  if (document.hidden || beat.isBusy) return;
  beat.isBusy = true;
  const { text } = await fetchText("api/pulse");
  beat.isBusy = false;
  pulse = text ? JSON.parse(text) : { ...pulse, trouble: "The dashboard's server does not answer" };
  // A second's difference is only rounding, and would make the clocks stumble.
  if (text && Math.abs(pulse.now - clock.now()) > 1) clock.offset += pulse.now - clock.now();
  refresh();
}

followPointer(byId("tip"));
addEventListener("hashchange", refresh);
addEventListener("keydown", (event) => {
  const box = document.querySelector("input.search");
  if (event.key !== "/" || !box || event.target === box) return;
  event.preventDefault();
  box.focus();
});
byId("details").addEventListener("cancel", () => location.assign(closeLink()));
byId("details").addEventListener("click", ({ target, currentTarget }) => {
  if (target === currentTarget) location.assign(closeLink()); // beside the panel
});
beat();
