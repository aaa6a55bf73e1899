// Keeps the page on the right run, or on a model while there is none.

import { getJson, runPath, signIn, Unreachable } from "./api.js";
import { isDemo, killSwitches } from "./demo.js";
import { $, offer, write } from "./dom.js";
import { link, update, view } from "./link.js";
import { loadScene } from "./scene.js";
import { openRun } from "./session.js";
import { Stage } from "./stage.js";
import { showAlert, showState } from "./status.js";
import { showWelcome } from "./welcome.js";

const POLL_MS = 1500;
const RUNS_LISTED = 100;

let open = null; // { key, digest, shows, close, player if it is a run }
let wake; // ends the wait for the next poll

async function replace(key, digest, make) {
  if (open?.key === key) return;
  const start = await make(); // the old view stays until the new one has all it needs
  open?.close();
  if (open && open.digest !== digest) update({ range: null }); // another model may have other units
  open = { key, digest, ...start() };
}

/** The run that the link names; otherwise the one on show while it is fed, or the newest, a live one first. */
async function chooseRun({ runs, total }) {
  if (!view.run)
    return runs.find(({ id, live }) => live && id === open?.key) ?? runs.find(({ live }) => live) ?? runs[0];
  const listed = runs.find(({ name }) => name === view.run);
  if (listed || total <= runs.length) return listed;
  return getJson(runPath(view.run)).catch((error) => (error.status === 404 ? undefined : Promise.reject(error)));
}

async function showRun(run) {
  await replace(run.id, run.digest, async () => {
    const scene = await loadScene(run.digest);
    const switches = (await isDemo(run)) ? await killSwitches(scene.probes) : undefined;
    return () => ({ shows: switches ? "demo" : "run", ...openRun(run, scene, switches) });
  });
  open.player.run = run;
}

async function showModel() {
  const models = await getJson("v1/models");
  const model = models.find(({ name }) => name === view.model) ?? models[0] ?? null;
  await replace(`model ${model?.name} ${model?.digest} ${view.run}`, model?.digest, async () => {
    const scene = model && (await loadScene(model.digest));
    return () => {
      const stage = scene && new Stage(scene, { onPick() {} });
      showWelcome(model, view.run);
      return { shows: scene ? "model" : "nothing", close: () => stage?.close() };
    };
  });
  offer(
    $("#model"),
    models.map(({ name }) => [name, name]),
    model?.name ?? "",
  );
  showState("empty");
  showAlert("");
  document.body.dataset.trust = "";
}

async function refresh() {
  if (!open) await signIn();
  const listing = await getJson("v1/runs", { limit: RUNS_LISTED });
  const run = await chooseRun(listing);
  await (run ? showRun(run) : showModel());
  const names = [...new Set([...listing.runs.map(({ name }) => name), view.run])].filter(Boolean);
  const following = ["", view.run || !run ? "newest" : `newest: ${run.name}`];
  offer($("#run"), names.length ? [following, ...names.map((name) => [name, name])] : [], view.run);
  write($("#notes"), run ? [`model ${run.model}`, run.notes].filter(Boolean).join(" · ") : "");
  $("#notes").title = run?.notes ?? "";
  document.title = run ? `${run.name} · flumecast` : "flumecast";
  document.body.dataset.shows = open.shows;
}

function fail(error) {
  if (!open?.player) showState("disconnected"); // a run's own socket tells its state
  if (error instanceof Unreachable) return;
  if (open?.player) open.player.complain(error.message);
  else showAlert(error.message);
}

async function poll() {
  while (true) {
    const woken = new Promise((resolve) => (wake = resolve));
    await refresh().catch(fail);
    setTimeout(wake, POLL_MS);
    await woken;
  }
}

$("#run").onchange = ({ target }) => {
  open?.player?.goLive();
  update({ run: target.value, t: null });
  wake();
};
$("#model").onchange = ({ target }) => {
  update({ model: target.value });
  wake();
};
$("#share").onclick = async ({ target }) => {
  const address = link({ run: open?.player?.run.name ?? view.run });
  try {
    await navigator.clipboard.writeText(address);
    write(target, "Copied");
    setTimeout(() => write(target, "Copy link"), 1500);
  } catch {
    prompt("Copy this link", address); // browsers keep the clipboard from plain http on another machine
  }
};
$("#theme").onclick = () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("flumecast-theme", (dataset.theme = dark ? "light" : "dark"));
};
document.documentElement.dataset.theme = localStorage.getItem("flumecast-theme") ?? "";
poll();
