// The real probes and the known inputs: each one's health, readings and scrolling trace.

import { getJson, runPath } from "./api.js";
import { Chart } from "./chart.js";
import { LINES } from "./colours.js";
import { $, element, quantity, write } from "./dom.js";
import { History } from "./history.js";
import { HEALTHS } from "./watch.js";

const MOST_VALUES_FETCHED = 60_000; // for one span; more would take the server's time from the feed

export class Probes {
  #frame = null;

  /** `switches` are the demo's, one a probe. */
  constructor(run, scene, span, switches = []) {
    const { channels } = scene.model;
    const quantities = [...new Set([...scene.components, ...channels.map(({ component }) => component)])];
    const colour = (component) => LINES[quantities.indexOf(component) % LINES.length];
    this.scene = scene;
    this.history = new History(
      span,
      async (from, to) => {
        const every = Math.ceil((span() * channels.length) / MOST_VALUES_FETCHED);
        const { seq, t, values } = await getJson(`${runPath(run.name)}/samples`, { from, to, every });
        return seq.map((seq, i) => ({ seq, t: t[i], values: values[i] }));
      },
      () => this.draw(),
    );

    this.rows = scene.probes.map((probe, index) => {
      const colours = probe.channels.map((i) => colour(channels[i].component));
      const chart = new Chart("bare", colours, () => this.history.columns(probe.channels));
      const [health, readings] = [element("small"), element("span", { className: "readings" })];
      const name = element("span", { className: "name", title: probe.name }, element("b", {}, probe.name), health);
      const node = element("li", {}, switches[index] ?? "", element("i"), name, chart.node, readings);
      if (probe.isInput) node.dataset.input = "";
      return { probe, chart, health, readings, node };
    });
    $("#probes ul").replaceChildren(...this.rows.map(({ node }) => node));
    write($("#probes h2"), scene.probes.some(({ isInput }) => isInput) ? "Probes and inputs" : "Probes");
    $("#legend").replaceChildren(
      ...quantities.map((name) => {
        const key = element("span", {}, name);
        key.style.setProperty("--line", colour(name));
        return key;
      }),
    );
  }

  /** Each probe's health in a frame: that of its first channel with anything wrong. */
  healths(frame) {
    return this.scene.probes.map(({ channels }) => HEALTHS[channels.map((i) => frame.health[i]).find(Boolean) ?? 0]);
  }

  follow(frame) {
    this.#frame = frame;
    this.history.follow(frame, frame.values.slice()); // a copy, so that the frame's field can be freed
  }

  draw() {
    for (const { chart } of this.rows) chart.draw();
  }

  report() {
    if (!this.#frame) return;
    const healths = this.healths(this.#frame);
    const reading = (i) => quantity(this.#frame.values[i], this.scene.model.channels[i].unit);
    this.rows.forEach(({ probe, health, readings, node }, index) => {
      if (node.dataset.health !== healths[index]) node.dataset.health = healths[index];
      write(health, probe.isInput && healths[index] === "ok" ? "input" : healths[index]);
      if (this.rows[index].chart.visible) write(readings, probe.channels.map(reading).join("\n"));
    });
  }

  close() {
    this.history.close();
    for (const { chart } of this.rows) chart.close();
  }
}
