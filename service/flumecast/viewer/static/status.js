// The state of the connection, the feed and the record, at a glance.

import { $, count, quantity, write } from "./dom.js";

const STATES = {
  connecting: "Connecting",
  waiting: "Waiting for samples",
  live: "Live",
  paused: "Paused",
  replay: "Replay",
  stale: "Stale",
  stopped: "Feed stopped",
  disconnected: "Disconnected",
  empty: "No run",
};
const VEILS = {
  connecting: "Connecting…",
  waiting: "Waiting for the first sample",
  stale: "Stale: no new frames",
  stopped: "Feed stopped: last frame",
  disconnected: "Disconnected: retrying…",
};
const TRUST = {
  ok: ["In range", "good", ""],
  degraded: ["Degraded", "warn", "Some channels are missing or set aside"],
  out_of_range: ["Out of range", "bad", "the samples are unlike the training flow"],
  no_data: ["No data", "bad", "no channel is usable"],
};

export function showState(state) {
  if (document.body.dataset.state !== state) document.body.dataset.state = state;
  write($("#state"), STATES[state]);
  for (const veil of document.querySelectorAll(".veil")) write(veil, VEILS[state] ?? "");
}

function fact(id, text, tone = "") {
  write($(id), text);
  $(id).dataset.tone = tone;
}

export const showAlert = (text, tone = "bad") => fact("#alert", text, text && tone);

function recording({ heartbeat, run }) {
  if (!heartbeat) return ["–"];
  if (heartbeat.fault) return ["Failing", "bad"];
  const kept = count(Math.max(heartbeat.acked + 1 - run.missing, 0));
  if (run.missing) return [`${kept} kept, ${count(run.missing)} missing`, "warn"];
  return heartbeat.live ? [`On, ${kept}`, "good"] : [`Ended, ${kept}`];
}

export function showStatus(player) {
  const { state, frame, heartbeat, event, scene } = player;
  const current = frame && ["live", "paused", "replay"].includes(state);
  const [trust, tone, meaning] = TRUST[frame?.status] ?? ["–", "", ""];
  showState(state);
  document.body.dataset.trust = current ? frame.status : "";
  fact("#trust", trust, current ? tone : "");
  fact("#condition", frame ? scene.conditions[frame.condition].name : "–");
  const unit = scene.model.grid.units[0];
  fact("#expected", frame?.status === "out_of_range" ? "unknown" : quantity(frame?.uncertainty, unit, 2));
  fact("#rate", heartbeat?.live ? quantity(heartbeat.rate, "Hz") : "–");
  fact("#latency", state === "live" && heartbeat.latency !== null ? quantity(1000 * heartbeat.latency, "ms", 2) : "–");
  fact("#drawn", state === "live" || state === "replay" ? `${count(player.framesASecond)} fps` : "–");
  fact("#skipped", state === "live" ? count(heartbeat.skipped) : "–");
  fact("#recording", ...recording(player));

  // The latest event explains a frame only if it came no later, and tells of the same status.
  const cause = frame && event && event.t <= frame.t && event.status === frame.status ? event.cause : "";
  const fault = player.complaint || heartbeat?.fault;
  if (fault) showAlert(fault);
  else if (tone === "bad") showAlert(`Do not trust this field: ${cause || meaning}`);
  else showAlert(cause || meaning, "warn");
}
