// One run on the page: joins its frames to the pictures, the traces and the controls.

import { addTruth } from "./demo.js";
import { $, count, offer } from "./dom.js";
import { SPANS, update, view } from "./link.js";
import { Player } from "./player.js";
import { Points } from "./points.js";
import { Probes } from "./probes.js";
import { Stage } from "./stage.js";
import { showStatus } from "./status.js";
import { Transport } from "./transport.js";

const REPORT_MS = 200; // numbers that change faster cannot be read

/** `switches` are the demo's kill switches, and absent outside it. */
export function openRun(run, scene, switches) {
  const stage = new Stage(scene, {
    hasRun: true,
    isDemo: Boolean(switches),
    onPick: (place) => points.add(place),
    onLayers: () => player.refresh(),
  });
  const aFewSeconds = scene.model.time_unit === "s" ? 3 * run.rate : 0;
  const span = () => view.span ?? SPANS.find((samples) => samples >= aFewSeconds) ?? SPANS.at(-1);
  const probes = new Probes(run, scene, span, switches);
  const points = new Points(run, scene, span, (marked) => stage.panels.forEach((panel) => panel.showPoints(marked)));
  const traces = [probes, points];
  let frames = 0;

  function report() {
    showStatus(player);
    transport.report();
    probes.report();
  }

  function onFrame(frame) {
    const healths = probes.healths(frame);
    stage.show(frame);
    for (const panel of stage.panels) panel.showHealth(healths);
    for (const trace of traces) trace.follow(frame);
    // At speed the two sets of traces take turns, to leave the field its frame rate.
    for (const trace of player.framesASecond > 20 ? [traces[frames++ % 2]] : traces) trace.draw();
    if (player.mode === "paused") report();
  }

  const complete = switches && ((frame) => addTruth(frame, scene));
  const player = new Player(run, scene, { layers: () => stage.wanted(), complete, onFrame });
  const transport = new Transport(player, stage);
  const timer = setInterval(report, REPORT_MS);
  report();
  offer($("#span"), SPANS.map((samples) => [samples, `${count(samples)} samples`]), String(span()));
  $("#span").onchange = ({ target }) => {
    update({ span: Number(target.value) });
    if (player.frame) for (const trace of traces) trace.follow(player.frame);
  };
  return {
    player,
    close() {
      clearInterval(timer);
      for (const part of [player, transport, stage, ...traces]) part.close();
    },
  };
}
