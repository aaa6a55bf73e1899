// What is being looked at. It is mirrored in the address, so a link restores it.

export const MOST_POINTS = 4;
export const SPANS = [256, 1024, 4096]; // samples in a trace
const DEFAULTS = { run: "", model: "", layer: "", marks: "tracers", span: null, t: null, range: null, points: [] };

function numbers(text, length) {
  const values = text ? text.split(",").map(Number) : [];
  return values.length === length && values.every(Number.isFinite) ? values : null;
}

function parse(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const range = numbers(given.get("range"), 2);
  return {
    ...Object.fromEntries(["run", "model", "layer", "marks"].map((name) => [name, given.get(name) ?? DEFAULTS[name]])),
    span: SPANS.find((span) => span === Number(given.get("span"))) ?? null,
    t: numbers(given.get("t"), 1)?.[0] ?? null,
    range: range && range[0] < range[1] ? range : null,
    points: given
      .getAll("points")
      .map((point) => numbers(point, 2))
      .filter(Boolean)
      .slice(0, MOST_POINTS),
  };
}

export const view = parse(location.hash);

/** The address of the view, with these `changes`. */
export function link(changes = {}) {
  const pairs = Object.entries({ ...view, ...changes })
    .filter(([name, value]) => value !== DEFAULTS[name])
    .flatMap(([name, value]) => (name === "points" ? value : [value]).map((one) => [name, one]));
  return new URL(`#${new URLSearchParams(pairs)}`.replaceAll("%2C", ","), location.href).href.replace(/#$/, "");
}

let pending;

export function update(changes) {
  Object.assign(view, changes);
  clearTimeout(pending); // browsers refuse a history that is rewritten many times a second
  pending = setTimeout(() => history.replaceState(null, "", link()), 100);
}

addEventListener("hashchange", () => location.reload());
