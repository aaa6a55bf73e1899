// Building the page and writing numbers. Strings only ever become text nodes, so users' words stay text.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves unchanged text alone, so that screen readers and selections are not disturbed. */
export function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** Fills a select with [value, label] pairs; an open list stays open unless they change. */
export function offer(select, pairs, chosen) {
  const options = pairs.map(([value, label]) => new Option(label, value));
  const same = options.length === select.length && options.every((option, i) => option.isEqualNode(select[i]));
  if (!same) select.replaceChildren(...options);
  if (select.value !== chosen) select.value = chosen;
}

export function radios(group, pairs, chosen, onChoice) {
  const radio = (value) =>
    element("input", {
      type: "radio",
      name: group.id,
      value,
      checked: value === chosen,
      onchange: () => onChoice(value),
    });
  group.replaceChildren(...pairs.map(([value, label]) => element("label", {}, radio(value), label)));
}

export const rounded = (value, digits = 3) => Number(value.toPrecision(digits));
export const count = (value) => Math.round(value).toLocaleString("en");
export const plain = (value) => String(rounded(value, 9)).replace("-", "−");
export const coordinates = (place) => `(${place.map((at) => plain(rounded(at, 6))).join(", ")})`;
export const labelled = (name, unit) => (unit ? `${name} (${unit})` : name);

/** Keeps trailing zeros, so that a changing value does not jitter. */
export function quantity(value, unit = "", digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const text = Math.abs(value) >= 10 ** digits ? count(value) : value.toPrecision(digits);
  return `${text.replace("-", "−")} ${unit}`.trim();
}

/** At most `most` + 1 round values from `low` to `high`. */
export function ticks(low, high, most) {
  const decade = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = decade * [1, 2, 5, 10].find((factor) => (high - low) / (decade * factor) <= most + 1e-9);
  const [first, last] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)];
  return Array.from({ length: last - first + 1 }, (_, i) => rounded((first + i) * step, 12));
}
