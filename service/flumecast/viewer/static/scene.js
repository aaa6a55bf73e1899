// All that is known of a model before any frame comes: its grid, probes, and each condition's statistics.

import { getJson } from "./api.js";
import { Grid } from "./grid.js";
import { slopeFactors, yUnit } from "./units.js";

const MOST_POINTS_DRAWN = 150_000; // larger grids are thinned, to keep up the frame rate

export async function loadScene(nameOrDigest) {
  const path = `v1/models/${encodeURIComponent(nameOrDigest)}`;
  const model = await getJson(path);
  const { components, x, y, y_down } = model.grid;
  const stride = Math.ceil(Math.sqrt((x.length * y.length) / MOST_POINTS_DRAWN));
  const thinned = (nodes) => nodes.filter((_, index) => index % stride === 0);

  async function statistic(name, condition) {
    const { field } = await getJson(`${path}/${name}`, { condition, stride, format: "json" });
    return field.map((layer) => Float32Array.from(layer.flat(), (value) => value ?? NaN));
  }

  const conditions = await Promise.all(
    model.conditions.map(async (name, index) => {
      const [mean, rms] = await Promise.all([statistic("mean", index), statistic("fluctuation", index)]);
      return { name, mean, rms };
    }),
  );
  const velocity = ["u", "v", "w"].map((name) => components.indexOf(name));
  return {
    model,
    components,
    conditions,
    stride,
    grid: new Grid(thinned(x), thinned(y), y_down, slopeFactors(model.grid)),
    probes: groupProbes(model.channels),
    /** Picks u, v and any w from a frame's fields; null if the field is no velocity. */
    velocity:
      velocity[0] < 0 || velocity[1] < 0 ? null : (fields) => velocity.filter((i) => i >= 0).map((i) => fields[i]),
    yUnit: yUnit(model.grid),
    timeUnit: model.time_unit ?? "frames",
  };
}

function groupProbes(channels) {
  const probes = new Map();
  channels.forEach(({ probe, component, ahead, x, y }, index) => {
    if (ahead) return; // what is planned for an input
    const isInput = ["input", "parameter"].includes(component);
    if (!probes.has(probe)) probes.set(probe, { name: probe, x, y, isInput, channels: [] });
    probes.get(probe).channels.push(index);
  });
  return [...probes.values()];
}

/** What stands in for a frame while there is none. */
export const meanFrame = (scene) => ({ fields: scene.conditions[0].mean, spread: [], condition: 0, scale: 1 });
