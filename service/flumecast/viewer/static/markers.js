// Setting a marker at the frame on show.

import { request, runPath } from "./api.js";
import { $, write } from "./dom.js";

const TOLD_MS = 2500;

export function offerMarking(player) {
  const [name, button] = [$("#marker"), $("#mark")];
  async function mark() {
    if (!player.frame) return;
    if (!name.value.trim()) return name.focus();
    const body = JSON.stringify({ name: name.value, start: player.frame.t });
    try {
      await request(`${runPath(player.run.name)}/markers`, {}, { method: "POST", body });
      write(button, "Marked");
      setTimeout(() => write(button, "Mark"), TOLD_MS);
    } catch (error) {
      player.complain(`The marker was not set: ${error.message}`);
    }
  }
  button.onclick = mark;
  name.onkeydown = ({ key }) => {
    if (key === "Enter") mark();
  };
}
