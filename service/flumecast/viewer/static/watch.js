// One watch socket that keeps itself connected, and the binary frames it carries.

import { address, runPath, token } from "./api.js";

export const STATUSES = ["ok", "degraded", "out_of_range", "no_data"];
export const HEALTHS = ["ok", "missing", "spike", "stuck", "disagrees"];
const RETRY_MS = 1000;
const SILENCE_MS = 4000; // heartbeats come twice a second; a pulled cable closes nothing

export function splitLayers(buffer, offset, cells) {
  const layers = (buffer.byteLength - offset) / (4 * cells);
  return Array.from({ length: layers }, (_, i) => new Float32Array(buffer, offset + 4 * cells * i, cells));
}

export function parseFrame(buffer, scene) {
  const header = new DataView(buffer);
  const channels = scene.model.channels.length;
  const layers = splitLayers(buffer, 8 * Math.ceil((40 + 5 * channels) / 8), scene.grid.cells);
  return {
    seq: Number(header.getBigUint64(0, true)),
    t: header.getFloat64(8, true),
    uncertainty: header.getFloat32(24, true),
    scale: header.getFloat32(28, true),
    status: STATUSES[header.getUint8(36)],
    condition: header.getUint8(37),
    values: new Float32Array(buffer, 40, channels),
    health: new Uint8Array(buffer, 40 + 4 * channels, channels),
    fields: layers.slice(0, scene.components.length),
    spread: layers.slice(scene.components.length),
  };
}

export class Watch {
  #socket;
  #timer;

  /** `query()` is asked at each connection. `onFrame(buffer, seen)` calls `seen()` to be sent another. */
  constructor(run, query, { onFrame, onNotice, onLost }) {
    Object.assign(this, { run, query, onFrame, onNotice, onLost });
    this.#connect();
  }

  close() {
    clearTimeout(this.#timer);
    this.#socket.onmessage = this.#socket.onclose = null;
    const socket = this.#socket; // closing one that is still connecting is logged as an error
    if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
    else socket.close();
  }

  #connect() {
    const url = address(`${runPath(this.run)}/watch`, { ...this.query(), ahead: 4 });
    const socket = (this.#socket = new WebSocket(url.href.replace(/^http/, "ws")));
    const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => token() && send({ type: "auth", token: token() });
    socket.onclose = () => this.#retry();
    socket.onmessage = ({ data }) => {
      this.#expectMessage();
      if (typeof data === "string") this.onNotice(JSON.parse(data));
      else this.onFrame(data, () => send({ type: "seen" }));
    };
    this.#expectMessage();
  }

  #expectMessage() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#retry(), SILENCE_MS);
  }

  #retry() {
    this.close();
    this.#timer = setTimeout(() => this.#connect(), RETRY_MS);
    this.onLost();
  }
}
