// The last `span()` samples of some signals, up to the frame on show.
// The record gives them at full rate, a few times a second; the frames in between keep the tip moving.

const POLL_MS = 400;
const MOST_WHILE_MOVING = 1024; // the server has these in memory; older frames it would have to work out again

export class History {
  #rows = []; // { seq, t, values }, ascending
  #lines = null; // the rows with a blank one at each jump in time
  #from = Infinity; // the record has been read for these seqs
  #to = -1;
  #newest = null; // the seq on show
  #askedAt = null; // and that at the last reading
  #busy = false;

  /** `fetchRows(from, to)` reads the record; `onChange()` follows each reading. */
  constructor(span, fetchRows, onChange) {
    Object.assign(this, { span, fetchRows, onChange });
  }

  /** `values` are the frame's own, if it carries them. */
  follow({ seq, t }, values) {
    this.#newest = seq;
    this.#keep(this.#rows);
    if (values && this.#rows.at(-1)?.seq !== seq) this.#rows.push({ seq, t, values });
    this.#read();
  }

  /** Only the rows that came from the record, which are evenly spaced. */
  get recorded() {
    return this.#rows.filter(({ seq }) => seq >= this.#from && seq <= this.#to);
  }

  /** Times, then one column a signal, with null where a line must break. */
  columns(signals) {
    const blank = (stretch) => ({ t: stretch.at(-1).t, values: [] });
    this.#lines ??= unbroken(this.#rows)
      .stretches.flatMap((stretch) => [...stretch, blank(stretch)])
      .slice(0, -1);
    const column = (i) => this.#lines.map(({ values }) => (Number.isFinite(values[i]) ? values[i] : null));
    return [this.#lines.map(({ t }) => t), ...signals.map(column)];
  }

  close() {
    this.#newest = null;
  }

  get #oldest() {
    return Math.max(0, this.#newest - this.span() + 1);
  }

  #keep(rows) {
    const [oldest, newest] = [this.#oldest, this.#newest];
    this.#rows = rows.filter(({ seq }) => seq >= oldest && seq <= newest);
    this.#lines = null;
    [this.#from, this.#to] = [Math.max(this.#from, oldest), Math.min(this.#to, newest)];
    if (this.#from > this.#to) [this.#from, this.#to] = [Infinity, -1];
  }

  async #read() {
    if (this.#busy || this.#newest === null) return;
    const [oldest, to] = [this.#oldest, this.#newest];
    const catchUp = Math.max(oldest, this.#to + 1, to - MOST_WHILE_MOVING + 1);
    const from = to === this.#askedAt && oldest < this.#from ? oldest : catchUp;
    if (from > to && to === this.#askedAt) return;
    [this.#busy, this.#askedAt] = [true, to];
    const fetched = from > to ? [] : await this.fetchRows(from, to).catch(() => []); // the status tells of a lost server
    if (fetched.length && this.#newest !== null) {
      if (from !== this.#to + 1 || from < this.#from) this.#from = from;
      this.#to = fetched.at(-1).seq; // the very newest may not be on disk yet
      const [before, after] = [
        this.#rows.filter(({ seq }) => seq < from),
        this.#rows.filter(({ seq }) => seq > this.#to),
      ];
      this.#keep([...before, ...fetched, ...after]);
      this.onChange();
    }
    setTimeout(() => {
      this.#busy = false;
      this.#read();
    }, POLL_MS);
  }
}

/** The rows cut wherever time jumps, and the usual time from one seq to the next. */
export function unbroken(rows) {
  const spacings = Float64Array.from(rows.slice(1), (row, i) => (row.t - rows[i].t) / (row.seq - rows[i].seq)).sort();
  const spacing = spacings[spacings.length >> 1];
  const stretches = [];
  rows.forEach((row, i) => {
    if (i === 0 || row.t - rows[i - 1].t > (row.seq - rows[i - 1].seq + 8) * 2 * spacing) stretches.push([]);
    stretches.at(-1).push(row);
  });
  return { stretches, spacing };
}
