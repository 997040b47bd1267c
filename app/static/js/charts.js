// Charts, which are read with the pointer or the arrow keys.

import { byId, element, hint, swatch } from "./dom.js";

const [INK, FAINT, GRID] = ["#1d2a2e", "#5d6b70", "#e9ecea"];
const FONT = getComputedStyle(document.body).fontFamily;
const TICKS_S = [5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400, 604800, 2419200];
export const CHANCE = { range: [0, 1.04], splits: [0, 0.25, 0.5, 0.75, 1], text: (p) => `${Math.floor(1000 * p + 1e-6) / 10}%` };
export const MINUTES = { range: (_, __, most) => [0, 1.1 * most || 1], text: (minutes) => `${+minutes.toFixed(1)} min` };
const KEY_STEPS = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -Infinity,
  End: Infinity,
};

const panels = new Set();

/** An axis of seconds since 1970, written on the network's clock. */
export function clockAxis(timeZone) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone, timeStyle: "medium" });
  return { incrs: TICKS_S, text: (seconds) => format.format(1000 * seconds).replace(/:00$/, "") };
}

export function clearCharts() {
  for (const panel of panels) panel.remove();
}

/** A chart's place is made before its data comes, so that the page does not jump. */
export class Chart {
  /** `across` gives the `text` of a place on the x axis, and either the `incrs` between its ticks or their `splits`. */
  constructor(title, across) {
    this.across = across;
    this.caption = hint("Working it out…");
    this.holder = element("div", { className: "plot", role: "slider", ariaLabel: title, tabIndex: 0 });
    this.holder.addEventListener("keydown", (event) => this.press(event));
    this.holder.addEventListener("focus", () => this.read(this.reading));
    this.holder.addEventListener("blur", () => this.plot?.setCursor({ left: -10, top: -10 }));
    this.figure = element("figure", {}, element("h3", {}, title), this.caption, this.holder);
    this.observer = new ResizeObserver(() => this.plot?.setSize(this.size()));
    this.observer.observe(this.holder);
    byId("charts").append(this.figure);
    panels.add(this);
  }

  remove() {
    this.observer.disconnect();
    this.plot?.destroy();
    this.figure.remove();
    panels.delete(this);
  }

  size() {
    return { width: this.holder.clientWidth, height: this.holder.clientHeight };
  }

  press(event) {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    this.read(this.reading + KEY_STEPS[event.key]);
  }

  /** Put the cursor on a point, by its number. */
  read(number) {
    if (!this.plot) return;
    const [times] = this.plot.data;
    this.reading = Math.min(Math.max(number, 0), times.length - 1);
    this.plot.setCursor({ left: Math.max(this.plot.valToPos(times[this.reading], "x"), 0), top: 0 });
    Object.assign(this.holder, {
      ariaValueMax: times.length - 1,
      ariaValueNow: this.reading,
      ariaValueText: this.caption.textContent,
    });
  }

  say(...children) {
    this.caption.replaceChildren(...children);
  }

  /** Each line has `values` for the `times`. `mark` is an instant with a label, where the keys begin, and `level` a value. */
  draw({ times, lines, unit, caption, mark, level, stepped }) {
    const { text, tick = text, incrs, splits } = this.across;
    const axis = { font: `11px ${FONT}`, stroke: FAINT, ticks: { show: false }, grid: { stroke: GRID, width: 1 } };
    const entry = (line, text) => element("span", { className: "entry" }, swatch(line.colour), `${text} `);
    const key = () => lines.filter((line) => line.label).map((line) => entry(line, line.label));
    const readOut = ({ cursor: { idx } }) => {
      if (idx == null) return this.say(caption, ...key());
      const known = lines.filter((line) => line.values[idx] !== null);
      const readings = known.map((line) =>
        entry(line, [line.label, unit.text(line.values[idx]), line.notes?.[idx]].filter(Boolean).join(" ")),
      );
      return this.say(`${text(times[idx])} `, ...readings);
    };
    const options = {
      ...this.size(),
      padding: [20, 18, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false } },
      scales: { x: { time: false }, y: { range: unit.range } },
      axes: [
        { ...axis, size: 26, space: 62, incrs, splits, grid: { show: false }, values: (_, at) => at.map(tick) },
        { ...axis, size: unit.size ?? 50, splits: unit.splits, values: (_, values) => values.map(unit.text) },
      ],
      series: [
        {},
        ...lines.map(({ colour, isMain, dash, isDots }) => ({
          stroke: colour,
          dash,
          width: isMain ? 2.5 : 1.4,
          fill: isMain ? `${colour}14` : undefined,
          points: { show: Boolean(isDots), size: 5, fill: colour },
          paths: isDots ? () => null : stepped ? uPlot.paths.stepped({ align: 1 }) : undefined,
        })),
      ],
      hooks: { draw: [(plot) => drawGuides(plot, mark || {}, level)], setCursor: [readOut] },
    };
    this.plot?.destroy();
    this.plot = new uPlot(options, [times, ...lines.map((line) => line.values)], this.holder);
    this.reading = Math.max(
      times.findLastIndex((at) => at <= mark?.at),
      0,
    );
    this.say(caption, ...key());
  }
}

function drawGuides(plot, { label, at }, level) {
  const {
    ctx: pen,
    bbox: { left, top, width, height },
  } = plot;
  const pixel = devicePixelRatio;
  pen.save();
  Object.assign(pen, { strokeStyle: FAINT, fillStyle: INK, lineWidth: pixel, font: `600 ${11 * pixel}px ${FONT}` });
  Object.assign(pen, { textAlign: "center", textBaseline: "bottom" });
  pen.setLineDash([3 * pixel, 3 * pixel]);
  pen.beginPath();
  if (level) {
    pen.moveTo(left, plot.valToPos(level, "y", true));
    pen.lineTo(left + width, plot.valToPos(level, "y", true));
  }
  if (label) {
    const [x, half] = [plot.valToPos(at, "x", true), pen.measureText(label).width / 2];
    pen.moveTo(x, top);
    pen.lineTo(x, top + height);
    pen.fillText(label, Math.min(Math.max(x, left + half), left + width - half), top - 3 * pixel);
  }
  pen.stroke();
  pen.restore();
}

export const quantile = ({ seconds, cdf }, chance) => seconds.at(cdf.findIndex((reached) => reached >= chance));

/** Put step CDFs, each with its own `start`, on common times that span their bodies and `mark`. */
export function onCommonTimes(curves, mark) {
  const ends = curves.flatMap((curve) => [0.001, curve.isMain ? 0.99 : 0.9].map((p) => curve.start + quantile(curve, p)));
  if (mark) ends.push(mark.at);
  const margin = Math.max(Math.round(0.08 * (Math.max(...ends) - Math.min(...ends))), 15);
  const [first, last] = [Math.min(...ends) - margin, Math.max(...ends) + margin];
  const steps = curves.flatMap(({ start, seconds }) => seconds.map((elapsed) => start + elapsed));
  const times = [...new Set([first, last, ...steps.filter((at) => first < at && at < last)])].sort((a, b) => a - b);
  const lines = curves.map((curve) => {
    let next = 0;
    const values = times.map((at) => {
      while (curve.start + curve.seconds[next] <= at) next++;
      return curve.cdf[next - 1] ?? 0;
    });
    return { ...curve, values };
  });
  return { times, lines, mark, unit: CHANCE, stepped: true };
}
