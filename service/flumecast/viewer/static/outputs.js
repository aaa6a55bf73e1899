// The model's outputs: each one's value and 95% band, with a trace. They are read from the record, as the traces are.

import { getJson, runPath } from "./api.js";
import { Chart } from "./chart.js";
import { LINES } from "./colours.js";
import { $, element, quantity, write } from "./dom.js";
import { History } from "./history.js";

const BAND = 1.96; // standard deviations that hold 95% of the errors
const BAND_EDGE = "#7d879470";
const DEGRADED = 1; // a worse status is not to be trusted

export class Outputs {
  #frame = null;

  constructor(run, scene, span) {
    const { outputs } = scene.model;
    const fetchRows = async (from, to) => {
      const series = await getJson(`${runPath(run.name)}/series`, { from, to });
      const banded = (i) =>
        series.output_values[i].flatMap((value, output) => {
          const reach = BAND * series.output_uncertainty[i][output];
          return series.status[i] > DEGRADED ? [NaN, NaN, NaN] : [value - reach, value + reach, value];
        });
      return series.seq.map((seq, i) => ({ seq, t: series.t[i], values: banded(i) }));
    };
    this.history = outputs.length ? new History(span, fetchRows, () => this.#redraw()) : null;
    this.rows = outputs.map(({ name, unit, description }, index) => {
      const columns = [0, 1, 2].map((part) => 3 * index + part);
      const chart = new Chart("trace", [BAND_EDGE, BAND_EDGE, LINES[0]], () => this.history.columns(columns));
      const reading = element("output");
      const heading = element("div", { className: "bar", title: description }, element("b", {}, name), reading);
      return { unit, columns, chart, reading, node: element("li", {}, heading, chart.node) };
    });
    $("#outputs ul").replaceChildren(...this.rows.map(({ node }) => node));
    $("#outputs").hidden = !outputs.length;
  }

  follow(frame) {
    this.#frame = frame;
    this.history?.follow(frame);
  }

  /** While frames move, the value is that of the latest which has been read. At rest it is the frame's own, or none. */
  report(isMoving) {
    const latest = this.history?.recorded.at(-1);
    const values = latest && (isMoving || latest.seq === this.#frame.seq) ? latest.values : [];
    for (const { unit, columns, reading } of this.rows) {
      const [, high, value] = columns.map((column) => values[column]);
      write(reading, Number.isFinite(value) ? `${quantity(value)} ± ${quantity(high - value, unit, 2)}` : "–");
    }
  }

  close() {
    this.history?.close();
    for (const { chart } of this.rows) chart.close();
  }

  #redraw() {
    for (const { chart } of this.rows) chart.draw();
  }
}
