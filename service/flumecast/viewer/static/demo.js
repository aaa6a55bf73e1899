// What `flumecast demo` adds to the page: the simulated truth, the error, and switches that kill probes.

import { getBytes, getJson, request } from "./api.js";
import { element, rounded } from "./dom.js";
import { magnitude, plus, quantile } from "./layers.js";
import { splitLayers } from "./watch.js";

/** The demo answers this address itself; any other server sends the file, which says false. */
export const isDemo = async (run) => /^demo-\d+$/.test(run.name) && getJson("static/demo.json");

export async function addTruth(frame, scene) {
  const bytes = await getBytes(`demo/truth/${frame.seq}`).catch(() => null);
  frame.truth = bytes && splitLayers(bytes, 0, scene.grid.cells);
}

function meanSquare(values) {
  let [sum, count] = [0, 0];
  for (const value of values) {
    if (Number.isNaN(value)) continue;
    sum += value * value;
    count++;
  }
  return sum / count;
}

/** Makes the function that turns the picture of a reconstruction into those of truth, reconstruction and error. */
export function compare(scene) {
  const fluctuation = magnitude(scene.conditions[0].rms);
  const errorLayer = { name: "error", unit: scene.model.grid.units[0], colours: "magma" };
  const errorLimits = [0, rounded(quantile(fluctuation, 0.99), 1)];
  const typical = meanSquare(fluctuation);
  const unknown = scene.components.map(() => new Float32Array(scene.grid.cells).fill(NaN));
  return (shown, speed) => {
    const { frame } = shown;
    const fields = frame.truth ?? unknown;
    const isUncertainty = shown.layer.name === "uncertainty"; // the truth has none, and the error shares its scale
    const [layer, limits] = isUncertainty ? [speed, speed.limits] : [shown.layer, shown.limits];
    const errors = magnitude(fields.map((field, i) => plus(field, -1, frame.fields[i])));
    const working = scene.probes.filter(({ channels }) => channels.some((i) => frame.health?.[i] === 0)).length;
    const share = Math.sqrt(meanSquare(errors) / typical);
    return [
      {
        ...shown,
        title: "Truth",
        note: "simulated, unseen",
        layer,
        limits,
        fields,
        values: layer.values({ ...frame, fields }),
      },
      { ...shown, note: frame.truth ? `from ${working} probes` : "" },
      {
        title: "Error",
        note: frame.truth ? `${Math.round(100 * share)}% of the fluctuation` : "",
        layer: errorLayer,
        limits: isUncertainty ? shown.limits : errorLimits,
        values: errors,
        frame,
      },
    ];
  };
}

/** One switch for each of `probes`: on while it works. */
export async function killSwitches(probes) {
  const dead = await getJson("demo/dead");
  return probes.map(({ name }) => {
    const toggle = element("input", { type: "checkbox", role: "switch", checked: !dead.includes(name) });
    toggle.ariaLabel = `${name} works`;
    toggle.title = "Switch off to kill this probe";
    toggle.onchange = () =>
      request(`demo/dead/${encodeURIComponent(name)}`, { dead: !toggle.checked }, { method: "PUT" }).catch(
        () => (toggle.checked = !toggle.checked),
      );
    return toggle;
  });
}
