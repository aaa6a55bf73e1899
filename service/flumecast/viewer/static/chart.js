// A uPlot line chart that fills its box, and is drawn only while it is on the screen.

import { element, plain } from "./dom.js";

const GREY = "#7d8794";

function axis(options) {
  const rule = { stroke: `${GREY}30`, width: 1 };
  const values = (_, splits) => splits.map(plain);
  return { stroke: GREY, font: "11px system-ui", grid: rule, ticks: { show: false }, gap: 3, values, ...options };
}

function decades(plot, index, low, high) {
  const [first, last] = [Math.ceil(Math.log10(low) - 1e-9), Math.floor(Math.log10(high) + 1e-9)];
  if (last - first < 1)
    return [last - 1, last].flatMap((at) => [10 ** at, 3 * 10 ** at]).filter((at) => at >= low && at <= high);
  const every = Math.ceil((last - first + 1) / 5);
  return Array.from({ length: (last - first) / every + 1 }, (_, i) => 10 ** (last - i * every)).reverse();
}

const logarithmic = { splits: decades, filter: (_, splits) => splits };
const powers = (_, splits) => splits.map((at) => at.toExponential(0).replace("e+", "e").replace("-", "−"));

const KINDS = {
  bare: () => ({ axes: [{ show: false }, { show: false }], padding: [2, 0, 2, 0], scales: { x: { time: false } } }),
  trace: () => ({
    axes: [axis({ size: 18, space: 45 }), axis({ size: 42, space: 22 })],
    scales: { x: { time: false } },
  }),
  spectrum: () => ({
    axes: [axis({ size: 18, ...logarithmic }), axis({ size: 42, ...logarithmic, values: powers })],
    scales: { x: { time: false, distr: 3, range: (_, low, high) => [low, high] }, y: { distr: 3 } },
  }),
};

export class Chart {
  node = element("div", { className: "chart" });
  #plot = null;
  visible = false;

  /** `data()` gives the x values, then one column for each of `colours`. */
  constructor(kind, colours, data) {
    Object.assign(this, { kind, colours, data });
    this.observers = [
      new ResizeObserver(() => this.#plot?.setSize(this.#size())),
      new IntersectionObserver((entries) => {
        this.visible = entries.at(-1).isIntersecting;
        this.draw();
      }),
    ];
    for (const observer of this.observers) observer.observe(this.node);
  }

  draw() {
    if (!this.visible) return;
    const data = this.data();
    if (this.#plot) return this.#plot.setData(data);
    // Without a graphics card, any line wider than a pixel takes several times as long to draw.
    const series = [
      {},
      ...this.colours.map((stroke) => ({ stroke, width: 1, pxAlign: 0, points: { show: false } })),
    ];
    const options = { series, legend: { show: false }, cursor: { show: false }, padding: [6, 8, 0, 0] };
    this.#plot = new uPlot({ ...options, ...this.#size(), ...KINDS[this.kind]() }, data, this.node);
  }

  close() {
    for (const observer of this.observers) observer.disconnect();
    this.#plot?.destroy();
  }

  #size() {
    return { width: this.node.clientWidth, height: this.node.clientHeight };
  }
}
