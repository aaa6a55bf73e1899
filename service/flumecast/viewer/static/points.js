// Virtual probes: the reconstruction's trace and spectrum at points that the user picks.

import { getJson, runPath } from "./api.js";
import { Chart } from "./chart.js";
import { LINES } from "./colours.js";
import { $, coordinates, element, labelled } from "./dom.js";
import { History } from "./history.js";
import { MOST_POINTS, update, view } from "./link.js";
import { spectrum } from "./spectrum.js";

export class Points {
  #frame = null;
  #history = null;
  #traces = [];
  #spectra = [];

  /** `onChange(points)` gets each one's name and place, for the markers. */
  constructor(run, scene, span, onChange) {
    Object.assign(this, { run, scene, span, onChange });
    this.#set(view.points.filter((place) => this.#inFluid(place)));
  }

  /** Past the limit, the oldest makes way. */
  add(place) {
    const known = view.points.some((point) => String(point) === String(place));
    if (!known && this.#inFluid(place)) this.#set([...view.points, place].slice(-MOST_POINTS));
  }

  follow(frame) {
    this.#frame = frame;
    this.#history?.follow(
      frame,
      view.points.flatMap((place) => this.scene.grid.sample(frame.fields, ...place)),
    );
  }

  draw() {
    for (const chart of this.#traces) chart.draw();
  }

  close() {
    this.#history?.close();
    for (const chart of [...this.#traces, ...this.#spectra]) chart.close();
    [this.#history, this.#traces, this.#spectra] = [null, [], []];
  }

  #inFluid([x, y]) {
    const { grid, conditions } = this.scene;
    const within = grid.x.clamp(x) === x && grid.y.clamp(y) === y;
    return within && conditions.some(({ mean }) => !Number.isNaN(grid.sample(mean, x, y)[0]));
  }

  #set(places) {
    this.close();
    update({ points: places });
    const fetchRows = async (from, to) => {
      const query = { from, to, point: places.map(String) };
      const { seq, t, values } = await getJson(`${runPath(this.run.name)}/series`, query);
      const byPoint = (components) => places.flatMap((_, point) => components.map((atPoints) => atPoints[point]));
      return seq.map((seq, i) => ({ seq, t: t[i], values: byPoint(values[i]) }));
    };
    const redraw = () => [...this.#traces, ...this.#spectra].forEach((chart) => chart.draw());
    if (places.length) this.#history = new History(this.span, fetchRows, redraw);
    const points = places.map((place, index) => ({ name: String.fromCharCode(65 + index), place }));
    $("#points ul").replaceChildren(...points.map((point, index) => this.#row(point, index)));
    this.onChange(points);
    if (this.#frame) this.follow(this.#frame);
  }

  #row({ name, place }, index) {
    const { components, timeUnit, model } = this.scene;
    const history = this.#history;
    const signals = components.map((_, i) => index * components.length + i);
    const colours = components.map((_, i) => LINES[i % LINES.length]);
    const trace = new Chart("trace", colours, () => history.columns(signals));
    const density = new Chart("spectrum", colours, () => spectrum(history.recorded, signals));
    this.#traces.push(trace);
    this.#spectra.push(density);
    const onclick = () => this.#set(view.points.filter((point) => point !== place));
    const remove = element("button", { ariaLabel: `Remove virtual probe ${name}`, onclick }, "×");
    const unit = [...new Set([model.grid.length_unit, this.scene.yUnit])].join(", ");
    const where = element("span", {}, `${coordinates(place)} ${unit}`);
    return element(
      "li",
      {},
      element("div", { className: "bar" }, element("b", {}, name), where, remove),
      trace.node,
      density.node,
      element(
        "small",
        {},
        `${labelled(components.join(", "), model.grid.units[0])} against ${labelled("t", timeUnit)}`,
      ),
      element("small", {}, `resolved power density against ${labelled("f", frequencyUnit(timeUnit))}`),
    );
  }
}

function frequencyUnit(time) {
  if (time.includes("/")) return time.split("/").reverse().join("/");
  return { s: "Hz", frames: "per frame", "": "" }[time] ?? `1/${time}`;
}
