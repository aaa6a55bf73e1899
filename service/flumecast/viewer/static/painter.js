// Puts a field's values on a canvas, with solids in grey.

import { SOLID } from "./colours.js";

const RASTER_PIXELS = 50_000; // a coarser grid is interpolated to about this before colouring; the browser does the rest

export class Painter {
  /** `mean` is any field of the condition: it is NaN in the solids. */
  constructor(grid, mean) {
    const cell = (column, row) => clamp(row, grid.rows) * grid.columns + clamp(column, grid.columns);
    const solid = (column, row) => Number.isNaN(mean[cell(column, row)]);
    // A solid cell takes a fluid neighbour's value, so that interpolation smears no grey into the flow.
    this.sources = Int32Array.from(mean, (_, index) => {
      const [column, row] = [index % grid.columns, Math.floor(index / grid.columns)];
      const [right, up] = NEIGHBOURS.find(([right, up]) => !solid(column + right, row + up)) ?? [0, 0];
      return cell(column + right, row + up);
    });
    const size = (axis) =>
      axis.nodes.length * Math.max(axis.even ? 1 : 3, Math.round(Math.sqrt(RASTER_PIXELS / grid.cells)));
    this.grid = grid;
    this.columns = grid.x.raster(size(grid.x));
    this.rows = grid.yDown ? grid.y.raster(size(grid.y)) : grid.y.raster(size(grid.y)).reverse();
    this.image = new ImageData(this.columns.length, this.rows.length);
    this.raster = new OffscreenCanvas(this.columns.length, this.rows.length).getContext("2d");
    this.solids = outline(grid, solid);
  }

  paintValues(context, values, [low, high], colours) {
    const { grid, sources, columns, rows, image, raster } = this;
    const pixels = new Uint32Array(image.data.buffer);
    const levels = new Float32Array(grid.columns + 1); // of one row of pixels, at the grid's columns
    const levelsAUnit = 255 / (high - low);
    for (let row = 0, pixel = 0; row < rows.length; row++) {
      const [before, after] = [Math.floor(rows[row]) * grid.columns, Math.ceil(rows[row]) * grid.columns];
      const share = rows[row] % 1;
      for (let i = 0; i < grid.columns; i++) {
        levels[i] =
          ((1 - share) * values[sources[before + i]] + share * values[sources[after + i]] - low) * levelsAUnit;
      }
      for (let column = 0; column < columns.length; column++, pixel++) {
        const left = columns[column] | 0;
        const level = levels[left] + (columns[column] - left) * (levels[left + 1] - levels[left]);
        pixels[pixel] = Number.isNaN(level) ? 0 : colours.pixels[Math.max(0, Math.min(255, level + 0.5)) | 0];
      }
    }
    raster.putImageData(image, 0, 0);
    const { width, height } = context.canvas;
    context.fillStyle = SOLID;
    context.fillRect(0, 0, width, height);
    context.drawImage(raster.canvas, 0, 0, width, height);
  }

  paintSolids(context) {
    context.save();
    context.scale(context.canvas.width, context.canvas.height);
    context.fillStyle = SOLID;
    context.fill(this.solids);
    context.restore();
  }
}

const clamp = (index, length) => Math.max(0, Math.min(index, length - 1));
const NEIGHBOURS = [
  [0, 0],
  [1, 0],
  [-1, 0],
  [0, 1],
  [0, -1],
  [1, 1],
  [-1, 1],
  [1, -1],
  [-1, -1],
];

/** The solids by marching squares, in picture coordinates. Blurring rounds the steps but moves no node across. */
function outline(grid, solid) {
  const node = (axis, index) => axis.nodes[index] ?? (index < 0 ? axis.low : axis.high);
  const corner = ([column, row]) => {
    const around = NEIGHBOURS.filter(([right, up]) => solid(column + right, row + up)).length / 9;
    const depth = (solid(column, row) ? 1 : -1) * Math.abs(around - 0.5);
    return { across: grid.across(node(grid.x, column)), down: grid.down(node(grid.y, row)), depth };
  };
  const path = new Path2D();
  const add = (polygon) => polygon.forEach((point, i) => (i ? path.lineTo(...point) : path.moveTo(...point)));
  for (let row = -1; row < grid.rows; row++) {
    const square = (from, to) => [
      [from, row],
      [to, row],
      [to, row + 1],
      [from, row + 1],
    ];
    const filled = (column) => square(column, column + 1).filter((at) => solid(...at)).length;
    for (let column = -1; column < grid.columns; column++) {
      const [start, inside] = [column, filled(column)];
      if (!inside) continue;
      while (inside === 4 && column + 1 < grid.columns && filled(column + 1) === 4) column++;
      add(
        square(start, column + 1)
          .map(corner)
          .flatMap((a, i, corners) => edgeInside(a, corners[(i + 1) % 4])),
      );
    }
  }
  return path;
}

function edgeInside(a, b) {
  const share = a.depth / (a.depth - b.depth);
  const crossing = [a.across + share * (b.across - a.across), a.down + share * (b.down - a.down)];
  return [...(a.depth > 0 ? [[a.across, a.down]] : []), ...(a.depth * b.depth < 0 ? [crossing] : [])];
}
