// The quantities that can be drawn. Their colour limits come from the training flow, so they hold still.

import { rounded } from "./dom.js";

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

export function quantile(values, share) {
  const sorted = values.filter(Number.isFinite).sort();
  return sorted[Math.round(share * (sorted.length - 1))] ?? 0;
}

/** Limits on round numbers; about zero if `signed` or, where that is not given, if both signs matter. */
function tidy(low, high, signed) {
  const reach = Math.max(-low, high) || 1;
  if (signed ?? Math.min(-low, high) > 0.05 * reach) return [-rounded(reach, 2), rounded(reach, 2)];
  const step = 10 ** Math.floor(Math.log10((high - low || reach) / 5));
  const bottom = Math.floor(low / step);
  return [bottom, Math.max(Math.ceil(high / step), bottom + 1)].map((steps) => rounded(steps * step, 12));
}

/** Limits that suit the values of one frame. */
export function fitted(layer, values) {
  return tidy(layer.signed === false ? 0 : quantile(values, 0.005), quantile(values, 0.995), layer.signed);
}

/** Each layer has `values(frame)`, and `limits` unless they must be fitted to a frame. */
export function listLayers(scene) {
  const { components, conditions, grid, velocity } = scene;
  const { units, length_unit } = scene.model.grid;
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
      quantile(magnitude(velocity(rms)), 0.9) / (2.5 * grid.x.step),
    );
  const vorticity = {
    name: "vorticity",
    unit: vorticityUnit(unit, length_unit),
    signed: true,
    values: (frame) => grid.vorticity(...velocity(frame.fields)),
    limits: tidy(0, most(shear), true),
  };
  return [speed, ...totals, vorticity, ...fluctuations, uncertainty];
}

function vorticityUnit(velocity, length) {
  if (!velocity || !length) return "";
  if (velocity.startsWith(`${length}/`)) return `1${velocity.slice(length.length)}`;
  return velocity.includes("/") ? `${velocity} per ${length}` : `${velocity}/${length}`;
}
