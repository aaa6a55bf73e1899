// Arrows and tracers, which show where the fluid is going. Lengths and paces are relative to the top speed.

const ARROW_SPACING = 26; // CSS pixels
const PIXELS_A_TRACER = 700;
const MOST_TRACERS = 700;
const TRACER_PACE = 4; // CSS pixels a frame, at the top speed
const TRACER_LIFE = 60; // frames
const TAIL = [0.75, 0.45, 0.2]; // opacity of each stretch, from the head

export class Marks {
  #tracers = [];
  #frame = null;

  constructor(scene, topSpeed) {
    Object.assign(this, { scene, topSpeed });
  }

  draw(context, kind, frame, fields, ink) {
    const { grid } = this.scene;
    const [width, height] = [context.canvas.width / devicePixelRatio, context.canvas.height / devicePixelRatio];
    const planar = this.scene.velocity(fields).slice(0, 2);
    const downwards = grid.yDown ? 1 : -1;
    const flow = (across, down) => {
      const [u, v] = grid.sample(planar, ...grid.place(across / width, down / height));
      return [u / this.topSpeed, (downwards * v) / this.topSpeed];
    };
    context.save();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.strokeStyle = ink;
    if (kind === "arrows") drawArrows(context, flow, width, height);
    if (kind === "tracers") this.#drawTracers(context, flow, width, height, frame !== this.#frame);
    context.restore();
    this.#frame = frame;
  }

  /** Tracers move only when a new frame comes, so a stale picture stands still. */
  #drawTracers(context, flow, width, height, moving) {
    const born = () => ({ across: Math.random(), down: Math.random(), life: TRACER_LIFE * (0.3 + Math.random()) });
    const length = Math.min(MOST_TRACERS, Math.round((width * height) / PIXELS_A_TRACER));
    const stretches = TAIL.map(() => new Path2D());
    this.#tracers = Array.from({ length }, (_, i) => {
      const tracer = this.#tracers[i] ?? born();
      let [x, y] = [tracer.across * width, tracer.down * height];
      if (moving) {
        const [right, down] = flow(x, y);
        [x, y] = [x + TRACER_PACE * right, y + TRACER_PACE * down];
        Object.assign(tracer, { across: x / width, down: y / height, life: tracer.life - 1 });
      }
      if (!(tracer.life > 0 && x >= 0 && x <= width && y >= 0 && y <= height)) return born();
      for (const stretch of stretches) {
        const [right, down] = flow(x, y);
        if (Number.isNaN(right)) break;
        stretch.moveTo(x, y);
        [x, y] = [x - 2 * TRACER_PACE * right, y - 2 * TRACER_PACE * down];
        stretch.lineTo(x, y);
      }
      return tracer;
    });
    stretches.forEach((stretch, i) => {
      context.globalAlpha = TAIL[i];
      context.stroke(stretch);
    });
  }
}

function drawArrows(context, flow, width, height) {
  context.beginPath();
  for (let y = (height % ARROW_SPACING) / 2 + ARROW_SPACING / 2; y < height; y += ARROW_SPACING) {
    for (let x = (width % ARROW_SPACING) / 2 + ARROW_SPACING / 2; x < width; x += ARROW_SPACING) {
      const [right, down] = flow(x, y).map((part) => 0.6 * ARROW_SPACING * part);
      if (Number.isNaN(right)) continue;
      const [tipX, tipY] = [x + right, y + down];
      context.moveTo(x - right, y - down);
      context.lineTo(tipX, tipY);
      context.moveTo(tipX - 0.55 * right - 0.28 * down, tipY - 0.55 * down + 0.28 * right);
      context.lineTo(tipX, tipY);
      context.lineTo(tipX - 0.55 * right + 0.28 * down, tipY - 0.55 * down - 0.28 * right);
    }
  }
  context.save(); // a faint halo keeps dark arrows legible on the dark ends of the map
  Object.assign(context, { strokeStyle: "#fff", globalAlpha: 0.25, lineWidth: 3 });
  context.stroke();
  context.restore();
  context.stroke();
}
