// Pause, step, scrub, replay and download.

import { request, runPath } from "./api.js";
import { $, count, element, write } from "./dom.js";

const KEYS = { " ": "#play", ",": "#back", ".": "#forward", l: "#live" };

export class Transport {
  #dragging = false;

  constructor(player, stage) {
    this.player = player;
    const replay = () => player.replay(Number($("#speed").value));
    const toggle = () => (player.mode === "paused" || player.state === "stopped" ? replay() : player.pause());
    $("#play").onclick = toggle;
    $("#back").onclick = () => player.step(-1);
    $("#forward").onclick = () => player.step(1);
    $("#live").onclick = () => player.goLive();
    $("#speed").onchange = () => player.mode === "replay" && replay();
    $("#download").onclick = () =>
      download(player, stage.layer).catch((error) => player.complain(`No download: ${error.message}`));
    Object.assign($("#scrub"), {
      oninput: ({ target }) => player.seek(target.valueAsNumber),
      onpointerdown: () => (this.#dragging = true),
      onpointerup: () => (this.#dragging = false),
      onpointercancel: () => (this.#dragging = false),
    });
    document.onkeydown = (event) => {
      const typing = "select, [type=number], [type=text], dialog *";
      const taken = event.key === " " ? "button, select, input:not([type=range], [type=radio])" : typing;
      const button = KEYS[event.key.toLowerCase()];
      if (!button || event.ctrlKey || event.metaKey || event.altKey || event.target.matches(taken)) return;
      event.preventDefault();
      $(button).click();
    };
  }

  report() {
    const { frame, run, mode, state, scene, lastTime } = this.player;
    write($("#play"), state === "stopped" ? "Replay" : mode === "paused" ? "Play" : "Pause");
    $("#live").ariaPressed = mode === "live";
    $("#download").disabled = $("#mark").disabled = $("#scrub").disabled = !frame;
    if (!frame) return write($("#clock"), "");
    const decimals = Math.max(0, Math.min(Math.ceil(Math.log10(run.rate)), 9));
    const time = `${frame.t.toFixed(decimals)} ${scene.timeUnit}`;
    write($("#clock"), `t = ${time} · #${count(frame.seq)}`);
    if (this.#dragging) return;
    Object.assign($("#scrub"), { min: run.first_t ?? frame.t, max: lastTime, ariaValueText: time });
    $("#scrub").value = mode === "live" ? lastTime : frame.t;
  }

  close() {
    document.onkeydown = null;
  }
}

/** The frame on show, on its whole grid: the components, and the layer on show if the server has it. */
async function download({ run, frame, scene }, layer) {
  const format = $("#format").value;
  const shown = layer.name.replace(/-fluctuation$/, "");
  const layers = [...new Set(format === "png" ? [shown] : [...scene.components, shown])].join();
  const response = await request(`${runPath(run.name)}/snapshot`, { seq: frame.seq, format, layers });
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: `${run.name}-${frame.seq}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
