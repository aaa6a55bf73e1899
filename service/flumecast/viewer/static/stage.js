// The pictures and the controls over them: one panel, or in the demo three.

import { compare } from "./demo.js";
import { $, radios } from "./dom.js";
import { fitted, listLayers } from "./layers.js";
import { update, view } from "./link.js";
import { Painter } from "./painter.js";
import { Panel } from "./panel.js";
import { meanFrame } from "./scene.js";

const MARKS = [
  ["tracers", "Tracers"],
  ["arrows", "Arrows"],
  ["none", "Plain"],
];

export class Stage {
  #frame;

  /** `onLayers()` is called when frames must come with other layers. */
  constructor(scene, { hasRun, isDemo, onPick, onLayers }) {
    this.scene = scene;
    this.layers = listLayers(scene).filter((layer) => hasRun || !layer.needsFrame);
    if (view.layer && this.layer.name !== view.layer) update({ layer: "", range: null });
    this.comparison = isDemo ? compare(scene) : null;
    const painters = scene.conditions.map(({ mean }) => new Painter(scene.grid, mean[0]));
    const onPoint = (place) => this.panels.forEach((panel) => panel.point(place));
    const panel = (showProbes) => new Panel(scene, painters, this.layers[0].limits[1], { showProbes, onPick, onPoint });
    this.panels = (isDemo ? [false, true, false] : [true]).map(panel);
    $("#panels").replaceChildren(...this.panels.map(({ node }) => node));

    radios(
      $("#layers"),
      this.layers.map(({ name, label }) => [name, label ?? name]),
      this.layer.name,
      (layer) => {
        const before = this.wanted().length;
        this.#change({ layer, range: null });
        if (this.wanted().length !== before) onLayers();
      },
    );
    radios($("#marks"), scene.velocity ? MARKS : [], view.marks, (marks) => this.#change({ marks }));
    $("#fit").onclick = () => this.#change({ range: fitted(this.layer, this.layer.values(this.#frame) ?? []) });
    $("#low").onchange = $("#high").onchange = ({ target }) => {
      let range = [$("#low").valueAsNumber, $("#high").valueAsNumber];
      if (this.layer.signed) range = [-Math.abs(target.valueAsNumber), Math.abs(target.valueAsNumber)];
      this.#change({ range: range[0] < range[1] ? range : null });
    };
    this.#frame = meanFrame(scene);
    this.#change({});
  }

  get layer() {
    return this.layers.find(({ name }) => name === view.layer) ?? this.layers[0];
  }

  get limits() {
    return view.range ?? this.layer.limits;
  }

  /** The layers to ask the server for. The rest are worked out here, at no cost to it. */
  wanted() {
    return [...this.scene.components, ...(this.layer.name === "uncertainty" ? ["uncertainty"] : [])];
  }

  show(frame) {
    this.#frame = frame;
    const { layer } = this;
    const values = layer.values(frame);
    if (!values) return;
    if (!this.limits) return this.#change({ range: fitted(layer, values) });
    const title = frame.seq === undefined ? "Mean of the training frames" : "Reconstruction";
    const marks = view.marks === "none" ? null : view.marks;
    const shown = { title, layer, limits: this.limits, values, frame, fields: frame.fields, marks };
    const pictures = this.comparison ? this.comparison(shown, this.layers[0]) : [shown];
    pictures.forEach((picture, i) => this.panels[i].show(picture));
  }

  close() {
    for (const panel of this.panels) panel.resizing.disconnect();
    $("#panels").replaceChildren();
  }

  #change(changes) {
    update(changes);
    [$("#low").value, $("#high").value] = this.limits ?? ["", ""];
    this.show(this.#frame);
  }
}
