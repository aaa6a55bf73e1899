// Where a field's values lie. Values are flat (y, x) arrays; `across` and `down` run from 0 to 1 over the picture.

class Axis {
  constructor(nodes, loneStep) {
    this.nodes = nodes;
    const steps = nodes.length > 1 ? nodes.slice(1).map((node, i) => node - nodes[i]) : [loneStep];
    this.low = nodes[0] - steps[0] / 2;
    this.high = nodes.at(-1) + steps.at(-1) / 2;
    this.length = this.high - this.low;
    this.step = this.length / nodes.length;
    this.even = steps.every((step) => Math.abs(step - this.step) < 0.02 * this.step);
  }

  clamp(at) {
    return Math.max(this.nodes[0], Math.min(at, this.nodes.at(-1)));
  }

  /** The fractional index of a coordinate. */
  locate(at) {
    const { nodes } = this;
    let [before, after] = [0, nodes.length - 1];
    while (after - before > 1) {
      const middle = (before + after) >> 1;
      if (nodes[middle] <= at) before = middle;
      else after = middle;
    }
    return after ? before + (this.clamp(at) - nodes[before]) / (nodes[after] - nodes[before]) : 0;
  }

  /** The fractional index at each of `size` evenly spaced pixels. */
  raster(size) {
    return Float32Array.from({ length: size }, (_, i) => this.locate(this.low + ((i + 0.5) * this.length) / size));
  }
}

export class Grid {
  /** `slopeFactors` bring derivatives along x and y into the unit of vorticity. */
  constructor(x, y, yDown, slopeFactors = [1, 1]) {
    this.slopeFactors = slopeFactors;
    this.x = new Axis(x, y[1] - y[0] || 1);
    this.y = new Axis(y, x[1] - x[0] || 1);
    this.yDown = yDown;
    this.columns = x.length;
    this.rows = y.length;
    this.cells = x.length * y.length;
  }

  across(x) {
    return (x - this.x.low) / this.x.length;
  }

  down(y) {
    return (this.yDown ? y - this.y.low : this.y.high - y) / this.y.length;
  }

  place(across, down) {
    return [this.x.low + across * this.x.length, this.y.low + (this.yDown ? down : 1 - down) * this.y.length];
  }

  /** Each of `fields` at a point: bilinear over the corners that are fluid, and NaN if the nearest is not. */
  sample(fields, x, y) {
    const [column, row] = [this.x.locate(x), this.y.locate(y)];
    const [right, up] = [column % 1, row % 1];
    const first = Math.floor(row) * this.columns + Math.floor(column);
    const nearest = Math.round(row) * this.columns + Math.round(column);
    return fields.map((values) => {
      if (Number.isNaN(values[nearest])) return NaN;
      let [sum, total] = [0, 0];
      for (let corner = 0; corner < 4; corner++) {
        const weight = (corner & 1 ? right : 1 - right) * (corner & 2 ? up : 1 - up);
        const value = weight ? values[first + (corner & 1) + (corner >> 1) * this.columns] : NaN;
        if (Number.isNaN(value)) continue;
        sum += weight * value;
        total += weight;
      }
      return sum / total;
    });
  }

  /** As the server's: positive anticlockwise in the picture. */
  vorticity(u, v) {
    const [uy, vx] = [this.#alongY(u), this.#alongX(v)];
    return vx.map((_, i) => (this.yDown ? uy[i] - vx[i] : vx[i] - uy[i]));
  }

  /** As the server's: the imaginary part of the eigenvalues of the velocity gradient. */
  swirl(u, v) {
    const [ux, uy, vx, vy] = [this.#alongX(u), this.#alongY(u), this.#alongX(v), this.#alongY(v)];
    return ux.map((_, i) => Math.sqrt(Math.max(-((ux[i] - vy[i]) ** 2) / 4 - uy[i] * vx[i], 0)));
  }

  #alongX(values) {
    const { columns, x, slopeFactors } = this;
    return values.map((_, cell) => slopeFactors[0] * slope(values, cell, 1, x.nodes, cell % columns));
  }

  #alongY(values) {
    const { columns, y, slopeFactors } = this;
    return values.map((_, cell) => slopeFactors[1] * slope(values, cell, columns, y.nodes, Math.floor(cell / columns)));
  }
}

/** One-sided beside a solid or an edge. */
function slope(values, cell, stride, nodes, index) {
  const back = index > 0 ? nodes[index] - nodes[index - 1] : NaN;
  const on = index + 1 < nodes.length ? nodes[index + 1] - nodes[index] : NaN;
  const behind = back ? (values[cell] - values[cell - stride]) / back : NaN;
  const ahead = on ? (values[cell + stride] - values[cell]) / on : NaN;
  if (Number.isNaN(behind)) return ahead;
  return Number.isNaN(ahead) ? behind : (behind * on + ahead * back) / (back + on);
}
