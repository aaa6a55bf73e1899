// Which frame of a run is on show: the newest, a chosen one, or a replay.

import { getBytes, runPath } from "./api.js";
import { update, view } from "./link.js";
import { parseFrame, Watch } from "./watch.js";

const FRAMES_A_SECOND = 32;
const STALE_SECONDS = 1.5;
const COMPLAINT_SECONDS = 6;
const UNTIMED_SAMPLES_A_SECOND = 64; // replay at 1x where the run's time is not in seconds
const now = () => performance.now() / 1000;

export class Player {
  mode = "live"; // or "paused", "replay"
  frame = null;
  heartbeat = null; // null while there is no connection
  event = null;
  #complaint = null;
  #foreign = false; // the run has been replaced by one of another model
  #lost = false;
  #watch = null;
  #turn = 0; // goes up whenever frames still on their way are no longer wanted
  #shownAt = [];
  #wanted = null;
  #seeking = false;
  #speed = 1;
  #chosenRun = "";

  /** `complete(frame)` may add to a frame before `onFrame(frame)` draws it. */
  constructor(run, scene, { layers, complete, onFrame }) {
    Object.assign(this, { run, scene, layers, complete, onFrame });
    if (view.t !== null) this.seek(view.t);
    this.#connect();
  }

  /** "live" only while fresh frames are being drawn. */
  get state() {
    const beat = this.heartbeat;
    if (this.#lost) return "disconnected";
    if (!beat) return "connecting";
    if (!this.frame) return beat.next_seq ? "connecting" : "waiting";
    if (this.mode !== "live") return this.mode;
    if (!beat.live) return "stopped";
    const interval = this.scene.model.time_unit === "s" ? 1 / this.run.rate : 0;
    const age = Math.max(beat.idle ?? Infinity, now() - this.#shownAt.at(-1));
    return age < Math.max(STALE_SECONDS, 2 * interval) ? "live" : "stale";
  }

  get framesASecond() {
    return this.#shownAt.filter((time) => time > now() - 2).length / 2;
  }

  /** Shown for a while; a fault that lasts is complained of again. */
  complain(message) {
    this.#complaint = { message, until: now() + COMPLAINT_SECONDS };
  }

  get complaint() {
    return now() < this.#complaint?.until ? this.#complaint.message : "";
  }

  goLive() {
    this.#enter("live");
    this.#connect();
  }

  /** The socket stays open for its heartbeats; it sends no more frames, as none is confirmed. */
  pause() {
    if (this.frame) this.#enter("paused", this.frame.t);
  }

  replay(speed) {
    if (!this.frame) return;
    const pace = this.scene.model.time_unit === "s" ? 1 : UNTIMED_SAMPLES_A_SECOND / this.run.rate;
    this.#speed = speed * pace;
    this.#enter("replay");
    const finished = !this.run.live && this.frame.seq >= this.run.last_seq;
    this.#connect(finished ? this.run.first_seq : this.frame.seq);
  }

  seek(t) {
    this.#want(() => this.#snapshot({ t: Math.max(this.run.first_t, Math.min(t, this.lastTime)) }), t);
  }

  step(direction) {
    if (this.frame) this.#want(() => this.#neighbour(direction), this.frame.t);
  }

  /** Fetch again, because `layers()` has changed. */
  refresh() {
    if (this.mode === "paused") this.seek(view.t);
    else this.#connect(this.frame?.seq);
  }

  get lastTime() {
    return Math.max(this.run.last_t, this.frame?.t ?? -Infinity);
  }

  close() {
    this.#turn++;
    this.#wanted = null;
    this.#watch.close();
  }

  /** Away from live, the page stays on this run even if it was following the newest. */
  #enter(mode, t = null) {
    if (this.mode === "live") this.#chosenRun = view.run;
    if (mode !== this.mode) this.#turn++;
    this.mode = mode;
    this.#wanted = null;
    update({ t, run: mode === "live" ? this.#chosenRun : this.run.name });
  }

  #query() {
    return { layers: this.layers().join(), stride: this.scene.stride };
  }

  #connect(from) {
    this.#watch?.close();
    if (this.mode !== "paused") this.#turn++;
    const replay = () => (this.mode === "replay" ? { from, speed: this.#speed } : {});
    let queue = Promise.resolve();
    this.#watch = new Watch(this.run.name, () => ({ ...this.#query(), rate: FRAMES_A_SECOND, ...replay() }), {
      onFrame: (buffer, seen) => {
        if (this.mode === "paused" || this.#foreign) return;
        const turn = this.#turn;
        const arriving = this.#prepare(buffer);
        queue = queue
          .then(async () => {
            const frame = await arriving;
            await new Promise(requestAnimationFrame); // never comes in a hidden tab, which so costs the server nothing
            if (turn !== this.#turn) return;
            seen();
            this.#show(frame);
            from = frame.seq;
            if (this.mode === "replay" && frame.seq + 1 >= this.heartbeat?.next_seq) this.goLive();
          })
          .catch(reportError);
      },
      onNotice: (notice) => this.#hear(notice),
      onLost: () => {
        this.#lost = true;
        this.heartbeat = null;
      },
    });
  }

  #hear(notice) {
    if (notice.type === "hello") {
      [this.#lost, this.#foreign, this.event] = [false, notice.digest !== this.run.digest, notice.state];
      if (this.mode === "paused" && !this.frame) this.seek(view.t);
    }
    if (notice.type === "heartbeat") this.heartbeat = notice;
    if (notice.type === "event") this.event = notice;
    if (notice.type === "error") this.complain(notice.message);
  }

  async #prepare(buffer) {
    const frame = parseFrame(buffer, this.scene);
    await this.complete?.(frame);
    return frame;
  }

  #show(frame) {
    this.frame = frame;
    this.#shownAt = [...this.#shownAt.slice(-4 * FRAMES_A_SECOND), now()];
    this.onFrame(frame);
  }

  async #snapshot(where) {
    const query = { ...where, ...this.#query(), format: "frame" };
    return this.#prepare(await getBytes(`${runPath(this.run.name)}/snapshot`, query));
  }

  /** Strides lengthen until one clears any gap in the record. */
  async #neighbour(direction) {
    const last = (this.heartbeat?.next_seq ?? this.run.next_seq) - 1;
    for (let stride = 1; ; stride *= 2) {
      const seq = Math.max(this.run.first_seq, Math.min(this.frame.seq + direction * stride, last));
      try {
        return await this.#snapshot({ seq });
      } catch (error) {
        if (error.status !== 404 || seq === last || seq === this.run.first_seq) throw error;
      }
    }
  }

  /** One request at a time; of those made meanwhile, only the last is kept. */
  async #want(fetchFrame, t) {
    this.#enter("paused", t);
    this.#wanted = fetchFrame;
    if (this.#seeking) return;
    this.#seeking = true;
    while (this.#wanted) {
      const [wanted, turn] = [this.#wanted, this.#turn];
      this.#wanted = null;
      try {
        const frame = await wanted();
        if (turn !== this.#turn) continue;
        if (!this.#wanted) update({ t: frame.t });
        this.#show(frame);
      } catch (error) {
        this.complain(`That frame could not be fetched: ${error.message}`);
      }
    }
    this.#seeking = false;
  }
}
