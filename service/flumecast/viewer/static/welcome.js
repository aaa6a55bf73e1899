// With no run yet: where the probes go, and how to start feeding.

import { address, token } from "./api.js";
import { $, element, labelled, rounded, write } from "./dom.js";
import { yUnit } from "./units.js";

const quoted = (word) => (/^[\w.:/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

/** `model` is null if the server has none; `run` is the one that a link names, if any. */
export function showWelcome(model, run) {
  const waiting = run ? `Waiting for the run ${run}` : "No run yet";
  write($("#waiting"), model ? waiting : "The server has no model: train one into its models folder, then restart it");
  $("#setup").hidden = !model;
  if (!model) return;
  const server = address(".").href.replace(/\/$/, "");
  const options = `--url ${quoted(server)} --model ${quoted(model.name)}${run ? ` --run ${quoted(run)}` : ""}`;
  write($("#command"), `flumecast feed - ${options}`);
  write($("#replay-command"), `flumecast feed FILE ${options}`);
  $("#token-hint").hidden = !token();
  const place = (at) => (at === null ? "–" : String(rounded(at, 5)));
  const axes = [labelled("x", model.grid.length_unit), labelled("y", yUnit(model.grid))];
  $("#welcome thead").replaceChildren(row("th", ["Channel", "Measures", ...axes]));
  $("#welcome tbody").replaceChildren(
    ...model.channels.map(({ name, component, unit, angle, x, y }) =>
      row("td", [name, labelled(component, unit) + (angle === null ? "" : ` at ${angle}°`), place(x), place(y)]),
    ),
  );
}
