// The quantities that can be drawn. Their colour limits come from the training flow, so they hold still.

import { rounded } from "./dom.js";
import { vorticityUnit } from "./units.js";

/** The length of the vector whose components are `fields`, at each point. */
export function magnitude(fields) {
  const lengths = new Float32Array(fields[0].length);
  for (const field of fields) for (let i = 0; i < field.length; i++) lengths[i] += field[i] * field[i];
  for (let i = 0; i < lengths.length; i++) lengths[i] = Math.sqrt(lengths[i]);
  return lengths;
}

/** a + factor * b */
export function plus(a, factor, b) {
  const sum = new Float32Array(a.length);
  for (let i = 0; i < a.length; i++) sum[i] = a[i] + factor * b[i];
  return sum;
}

/** Of the finite values, interpolated as numpy does; 0 if there are none. */
export function quantile(values, share) {
  const sorted = values.filter(Number.isFinite).sort();
  if (!sorted.length) return 0;
  const position = share * (sorted.length - 1);
  const [before, after] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return before + (position % 1) * (after - before);
}

// The rule of `colour_limits` in analysis/colours.py, which gives the reasons. A test runs both.
const WILD_SHARE = 0.005;
const BOTH_SIGNS = 0.05;

/** About zero if `signed`, from zero if not; where that is not given, about zero if both signs matter. */
function spanning(lowest, high, signed) {
  const low = signed === false ? 0 : lowest;
  const reach = Math.max(-low, high) || 1;
  if (signed ?? Math.min(-low, high) > BOTH_SIGNS * reach) return [-reach, reach];
  return [low, high > low ? high : low + reach];
}

/** The rule's limits, rounded outwards by less than a fifth of their range. */
function tidy(lowest, highest, signed) {
  const [low, high] = spanning(lowest, highest, signed);
  const step = 10 ** Math.floor(Math.log10(low === -high ? high / 10 : (high - low) / 5));
  return [Math.floor(low / step), Math.ceil(high / step)].map((steps) => rounded(steps * step, 12));
}

/** Limits that suit the values of one frame. */
export function fitted(layer, values) {
  return tidy(quantile(values, WILD_SHARE), quantile(values, 1 - WILD_SHARE), layer.signed);
}

/** Each layer has `values(frame)`, and `limits` unless they must be fitted to a frame. */
export function listLayers(scene) {
  const { components, conditions, grid, velocity } = scene;
  const { units } = scene.model.grid;
  const most = (measure) => Math.max(...conditions.map(measure));
  const top = (middle, spread) => quantile(plus(middle, 2, spread), 0.99);

  const totals = components.map((name, i) => ({
    name,
    unit: units[i],
    values: (frame) => frame.fields[i],
    limits: tidy(
      -most(({ mean, rms }) =>
        top(
          mean[i].map((value) => -value),
          rms[i],
        ),
      ),
      most(({ mean, rms }) => top(mean[i], rms[i])),
    ),
  }));
  const fluctuations = components.map((name, i) => ({
    name: `${name}-fluctuation`,
    label: `${name}′`,
    unit: units[i],
    signed: true,
    needsFrame: true,
    values: (frame) => plus(frame.fields[i], -frame.scale, conditions[frame.condition].mean[i]),
    limits: tidy(
      0,
      most(({ rms }) => 2.5 * quantile(rms[i], 0.95)),
      true,
    ),
  }));
  const uncertainty = {
    name: "uncertainty",
    unit: units[0],
    signed: false,
    needsFrame: true,
    colours: "magma",
    values: (frame) => (frame.spread.length ? magnitude(frame.spread) : null),
  };
  if (!velocity) return [...totals, ...fluctuations, uncertainty];

  const unit = units[components.indexOf("u")];
  const speed = {
    name: "speed",
    unit,
    signed: false,
    values: (frame) => magnitude(velocity(frame.fields)),
    limits: tidy(
      0,
      most(({ mean, rms }) => top(magnitude(velocity(mean)), magnitude(velocity(rms)))),
    ),
  };
  // The mean's shear, or that of typical eddies a few cells across, whichever is more.
  const shear = ({ mean, rms }) =>
    Math.max(
      quantile(grid.vorticity(...velocity(mean)).map(Math.abs), 0.99),
      (grid.slopeFactors[0] * quantile(magnitude(velocity(rms)), 0.9)) / (2.5 * grid.x.step),
    );
  const vorticity = {
    name: "vorticity",
    unit: vorticityUnit(scene.model.grid),
    signed: true,
    values: (frame) => grid.vorticity(...velocity(frame.fields)),
    limits: tidy(0, most(shear), true),
  };
  const swirl = {
    name: "swirl",
    unit: vorticity.unit,
    signed: false,
    values: (frame) => grid.swirl(...velocity(frame.fields)),
    limits: tidy(0, most(shear) / 2, false), // a vortex without shear swirls at half its vorticity
  };
  return [speed, ...totals, vorticity, swirl, ...fluctuations, uncertainty];
}
