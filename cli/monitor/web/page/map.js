// <node-map>: a square for each node, filled as far as it is allocated. It draws on canvases, since
// a cluster can have more nodes than a page can have elements and stay quick.

import { h, show } from "./dom.js";
import { count, number, size } from "./format.js";
import { nodeLink } from "./place.js";

const MEASURES = { cpus: 3, memory: 5, gpus: 7 }; // where each pair of used and total is in a row
const [NAME, GROUP, LOOK, REASON] = [0, 1, 2, 9];
const OUT_OF_USE = new Set(["reserved", "draining", "drained", "down"]);
const LARGEST = 96, SMALLEST = 3, SHOWS_GAPS = 6, SHOWS_LEVEL = 11, SHOWS_NAME = 48, HEADING_HEIGHT = 30;

export const troubledNodes = ({ rows, looks }) =>
  rows
    .filter((row) => OUT_OF_USE.has(looks[row[LOOK]]) && looks[row[LOOK]] !== "reserved")
    .map((row) => ({ name: row[NAME], look: looks[row[LOOK]], reason: row[REASON] ?? "" }));

// The largest squares, with their gap, at which all groups fit. Many groups make the map longer
// rather than the squares tiny.
function pitchFor(groups, width, height) {
  const heightAt = (pitch) =>
    groups.reduce((sum, rows) => sum + HEADING_HEIGHT + Math.ceil(rows.length / Math.floor(width / pitch)) * pitch, 0);
  const nodes = groups.reduce((sum, rows) => sum + rows.length, 0);
  const smallest = Math.max(Math.min(Math.sqrt((width * height) / nodes) / 2, 20), SMALLEST);
  let pitch = LARGEST;
  while (pitch > smallest && heightAt(pitch) > height) pitch--;
  return pitch;
}

class NodeMap extends HTMLElement {
  #asked;
  #width = 0;
  #sizes = new ResizeObserver(() => this.clientWidth !== this.#width && this.#draw());
  #scheme = matchMedia("(prefers-color-scheme: dark)");

  set asked(asked) {
    const isNew = Object.keys(asked).some((key) => asked[key] !== this.#asked?.[key]);
    this.#asked = asked;
    if (isNew && this.isConnected) this.#draw();
  }

  connectedCallback() {
    this.#sizes.observe(this);
    this.#scheme.onchange = () => this.#draw();
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    this.#scheme.onchange = null;
  }

  #draw() {
    const { nodes, height, search = "" } = this.#asked;
    const width = (this.#width = this.clientWidth);
    if (width < LARGEST) return;
    const groups = nodes.groups.map(() => []);
    for (const row of nodes.rows) {
      if (row[NAME].includes(search.trim())) groups[row[GROUP]].push(row);
    }
    const shown = groups.filter((rows) => rows.length);
    const columns = Math.floor(width / pitchFor(shown, width, height));
    const pitch = Math.floor((width / columns) * devicePixelRatio) / devicePixelRatio;
    show(this, shown.length ? shown.map((rows) => this.#group(rows, columns, pitch)) : h("p.note", "No node matches."));
    this.querySelectorAll("canvas").forEach((canvas, i) => this.#paint(canvas, shown[i], columns, pitch));
  }

  #group(rows, columns, pitch) {
    const name = this.#asked.nodes.groups[rows[0][GROUP]] || "In no partition";
    const rowAt = ({ offsetX, offsetY }) =>
      offsetX < columns * pitch && rows[Math.floor(offsetY / pitch) * columns + Math.floor(offsetX / pitch)];
    const props = {
      probe: (event) => rowAt(event) && this.#describe(rowAt(event)),
      onclick: (event) => rowAt(event) && location.assign(nodeLink(rowAt(event)[NAME])),
    };
    const style = `width:${columns * pitch}px;height:${Math.ceil(rows.length / columns) * pitch}px`;
    return [
      h("h3", name, h("span.faint", count(rows.length, "node"))),
      h("canvas", { role: "img", "aria-label": `The nodes of ${name}`, style, props }),
    ];
  }

  #describe(row) {
    const line = (label, at, format) =>
      row[at + 1] > 0 && h(".tip-line", label, h("b", `${format(row[at])} of ${format(row[at + 1])}`));
    return [
      h(".tip-line", h("b", row[NAME]), h("span.faint", this.#asked.nodes.looks[row[LOOK]])),
      line("CPUs", MEASURES.cpus, number),
      line("Memory", MEASURES.memory, size),
      line("GPUs", MEASURES.gpus, number),
      row[REASON] && h("bdi.faint", row[REASON]),
    ];
  }

  #paint(canvas, rows, columns, cssPitch) {
    const { nodes, measure } = this.#asked;
    const at = MEASURES[measure] ?? MEASURES.cpus;
    const style = getComputedStyle(this);
    const color = (name) => style.getPropertyValue(`--${name}`);
    const grounds = nodes.looks.map((look) => color(OUT_OF_USE.has(look) ? look : "idle"));
    const fill = color(measure === "gpus" ? "gpu" : "busy");
    const pitch = Math.round(cssPitch * devicePixelRatio);
    const side = pitch - (pitch < SHOWS_GAPS ? 0 : Math.round(Math.min(pitch / 7, 5 * devicePixelRatio)));
    const radius = Math.min(side / 6, 6 * devicePixelRatio);
    canvas.width = columns * pitch;
    canvas.height = Math.ceil(rows.length / columns) * pitch;
    const pen = canvas.getContext("2d");
    const fontSize = Math.max(11 * devicePixelRatio, side / 7);
    pen.font = `500 ${fontSize}px ${style.fontFamily}`;
    pen.textAlign = "center";
    const writeName = ([name], x, y, ink) => {
      if (cssPitch < SHOWS_NAME) return;
      pen.fillStyle = color(ink);
      pen.fillText(name.length > 8 ? `…${name.slice(-6)}` : name, x + side / 2, y + side - fontSize * 0.6, side - 4);
    };
    rows.forEach((row, i) => {
      const x = (i % columns) * pitch, y = Math.floor(i / columns) * pitch;
      const isOut = OUT_OF_USE.has(nodes.looks[row[LOOK]]);
      const level = isOut || !row[at + 1] ? 0 : row[at] / row[at + 1];
      pen.globalAlpha = row[at + 1] ? 1 : 0.35;
      pen.fillStyle = grounds[row[LOOK]];
      if (cssPitch < SHOWS_LEVEL) {
        pen.fillRect(x, y, side, side);
        pen.globalAlpha = level && 0.25 + 0.75 * level;
        pen.fillStyle = fill;
        pen.fillRect(x, y, side, side);
        return;
      }
      pen.beginPath();
      pen.roundRect(x, y, side, side, radius);
      pen.fill();
      writeName(row, x, y, isOut ? "on-color" : "text");
      if (!level) return;
      const filled = Math.max(Math.round(side * level), 2);
      pen.save();
      pen.beginPath();
      pen.rect(x, y + side - filled, side, filled);
      pen.clip();
      pen.globalCompositeOperation = "source-atop";
      pen.fillStyle = fill;
      pen.fill();
      writeName(row, x, y, "on-color");
      pen.restore();
    });
  }
}

customElements.define("node-map", NodeMap);
