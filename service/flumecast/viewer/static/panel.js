// One picture of a field, with its axes, colour bar, markers and read-out.

import { colourMap } from "./colours.js";
import { coordinates, element, labelled, plain, quantity, rounded, ticks, write } from "./dom.js";
import { Marks } from "./marks.js";

const MOST_NAMED_PROBES = 30;
const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const part = (className, ...children) => element("div", { className }, ...children);

function scale(values, share, side) {
  return values.map((value) => {
    const tick = element("span", {}, plain(value));
    tick.style[side] = `${100 * share(value)}%`;
    return tick;
  });
}

export class Panel {
  #shown = null;
  #cursor = null;
  #barLimits = "";

  /** `onPick([x, y])` is called on a click or Enter; `onPoint([x, y] or null)` as the cursor moves. */
  constructor(scene, painters, topSpeed, { showProbes, onPick, onPoint }) {
    const { grid } = scene;
    const unit = scene.model.grid.length_unit;
    Object.assign(this, { scene, painters, marks: new Marks(scene, topSpeed) });
    this.canvas = element("canvas");
    this.title = element("b");
    this.note = element("span");
    this.bar = part("ticks colour-bar");
    this.barLabel = part("bar-label");
    this.points = part("markers");
    this.cursor = part("cursor");
    this.readout = element("output", { className: "readout" });
    const named = scene.probes.length <= MOST_NAMED_PROBES;
    this.probes = scene.probes.map(({ name, x, y }) =>
      x === null || !showProbes ? null : this.#marker(named ? "probe" : "probe small", named ? name : "", [x, y]),
    );
    const probes = part("markers", ...this.probes.filter(Boolean));
    this.plot = part("plot", this.canvas, probes, this.points, this.cursor, part("veil"));
    const aspect = grid.x.length / grid.y.length;
    this.node = element(
      "figure",
      {},
      element("figcaption", {}, this.title, this.note, this.readout),
      part("y-label", labelled("y", scene.yUnit)),
      part("ticks y", ...scale(ticks(grid.y.low, grid.y.high, aspect > 3 ? 3 : 6), (y) => grid.down(y), "top")),
      this.plot,
      part("ticks x", ...scale(ticks(grid.x.low, grid.x.high, aspect < 0.8 ? 4 : 8), (x) => grid.across(x), "left")),
      part("x-label", labelled("x", unit)),
      part("key", this.barLabel, this.bar),
    );
    this.node.style.setProperty("--aspect", aspect);
    this.#listen(onPick, onPoint);
    this.resizing = new ResizeObserver(([{ contentRect }]) => {
      this.canvas.width = Math.round(contentRect.width * devicePixelRatio);
      this.canvas.height = Math.round(contentRect.height * devicePixelRatio);
      if (this.#shown) this.show(this.#shown);
    });
    this.resizing.observe(this.plot);
  }

  /** `fields` are the velocities that `marks` follow. */
  show(shown) {
    const { title, note = "", layer, limits, values, frame, fields, marks } = (this.#shown = shown);
    const colours = colourMap(limits, layer.colours);
    const context = this.canvas.getContext("2d", { alpha: false });
    const painter = this.painters[frame.condition];
    painter.paintValues(context, values, limits, colours);
    if (marks && this.scene.velocity) this.marks.draw(context, marks, frame, fields, colours.ink);
    painter.paintSolids(context);
    write(this.title, title);
    write(this.note, note);
    write(this.barLabel, labelled(layer.label ?? layer.name, layer.unit));
    if (this.#barLimits !== `${limits} ${layer.name}`) {
      const [low, high] = limits;
      this.#barLimits = `${limits} ${layer.name}`;
      this.bar.style.setProperty("--colours", colours.gradient);
      this.bar.replaceChildren(...scale(ticks(low, high, 5), (value) => (value - low) / (high - low), "left"));
    }
    this.#read();
  }

  showHealth(healths) {
    this.probes.forEach((marker, i) => {
      if (marker && marker.dataset.health !== healths[i]) marker.dataset.health = healths[i];
    });
  }

  showPoints(points) {
    this.points.replaceChildren(...points.map(({ name, place }) => this.#marker("point", name, place)));
  }

  point(place) {
    this.#cursor = place;
    this.cursor.hidden = !place;
    if (place) this.#put(this.cursor, place);
    this.#read();
  }

  #read() {
    if (!this.#cursor || !this.#shown) return write(this.readout, "");
    const { layer, values } = this.#shown;
    const [value] = this.scene.grid.sample([values], ...this.#cursor);
    const reading = Number.isNaN(value) ? "no fluid" : quantity(value, layer.unit);
    write(this.readout, `${reading} at ${coordinates(this.#cursor)}`);
  }

  #marker(className, name, place) {
    const marker = part(className, element("span", {}, name));
    marker.classList.toggle("near-right", this.scene.grid.across(place[0]) > 0.9);
    return this.#put(marker, place);
  }

  #put(marker, [x, y]) {
    marker.style.left = `${100 * this.scene.grid.across(x)}%`;
    marker.style.top = `${100 * this.scene.grid.down(y)}%`;
    return marker;
  }

  #listen(onPick, onPoint) {
    const { grid } = this.scene;
    const snap = (at, axis) => {
      const fine = 10 ** Math.floor(Math.log10(axis.step / 2));
      return axis.clamp(rounded(Math.round(at / fine) * fine, 12));
    };
    const inside = ([x, y]) => [snap(x, grid.x), snap(y, grid.y)];
    const under = ({ clientX, clientY }) => {
      const box = this.canvas.getBoundingClientRect();
      return inside(grid.place((clientX - box.left) / box.width, (clientY - box.top) / box.height));
    };
    this.cursor.hidden = true;
    this.readout.ariaLive = "off";
    Object.assign(this.plot, {
      tabIndex: 0,
      role: "application",
      ariaLabel: "The field. Arrow keys move a cursor; Enter adds a virtual probe.",
      onpointermove: (event) => onPoint(under(event)),
      onpointerdown: (event) => onPoint(under(event)),
      onpointerleave: (event) => event.pointerType === "mouse" && onPoint(null),
      onblur: () => onPoint(null),
      onclick: (event) => onPick(under(event)),
      onkeydown: (event) => {
        const [x, y] = this.#cursor ?? inside(grid.place(0.5, 0.5));
        if (event.key === "Enter") onPick([x, y]);
        if (!KEYS[event.key]) return;
        event.preventDefault();
        const [right, down] = KEYS[event.key].map((cells) => cells * (event.shiftKey ? 10 : 1));
        onPoint(inside([x + right * grid.x.step, y + (grid.yDown ? down : -down) * grid.y.step]));
      },
    });
  }
}
