// One run on the page: joins its frames to the pictures, the traces and the controls.

import { addTruth } from "./demo.js";
import { $, count, offer } from "./dom.js";
import { SPANS, update, view } from "./link.js";
import { offerMarking } from "./markers.js";
import { Outputs } from "./outputs.js";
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
  const probes = new Probes(run, scene, span, switches);
  const points = new Points(run, scene, span, (marked) => stage.panels.forEach((panel) => panel.showPoints(marked)));
  const outputs = new Outputs(run, scene, span);
  const traces = [probes, points];
  let frames = 0;
  let topRate = scene.model.time_unit === "s" ? run.rate : 0; // samples a second

  /** By default a few seconds' worth. Live, never under a second's, as the record is read only so often. */
  function span() {
    const lasting = (seconds) => SPANS.find((samples) => samples >= seconds * topRate) ?? SPANS.at(-1);
    return Math.max(view.span ?? lasting(3), player.state === "live" ? lasting(1) : 0);
  }

  function report() {
    if (player.state === "live") topRate = Math.max(topRate, player.heartbeat.rate);
    offer(
      $("#span"),
      SPANS.map((samples) => [samples, `${count(samples)} samples`]),
      String(span()),
    );
    showStatus(player);
    transport.report();
    probes.report();
    outputs.report(["live", "replay"].includes(player.state));
  }

  function onFrame(frame) {
    const healths = probes.healths(frame);
    stage.show(frame);
    for (const panel of stage.panels) panel.showHealth(healths);
    for (const trace of [...traces, outputs]) trace.follow(frame);
    // At speed the two sets of traces take turns, to leave the field its frame rate.
    const fast = player.mode === "live" && topRate > 20;
    for (const trace of fast ? [traces[frames++ % 2]] : traces) trace.draw();
    if (player.mode === "paused") report();
  }

  const complete = switches && ((frame) => addTruth(frame, scene));
  const player = new Player(run, scene, { layers: () => stage.wanted(), complete, onFrame });
  const transport = new Transport(player, stage);
  offerMarking(player);
  const timer = setInterval(report, REPORT_MS);
  report();
  $("#span").onchange = ({ target }) => {
    update({ span: Number(target.value) });
    if (player.frame) for (const trace of [...traces, outputs]) trace.follow(player.frame);
  };
  return {
    player,
    close() {
      clearInterval(timer);
      for (const part of [player, transport, stage, outputs, ...traces]) part.close();
    },
  };
}
