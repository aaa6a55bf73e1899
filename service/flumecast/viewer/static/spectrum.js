// Power spectral density by Welch's method: Hann windows that overlap by half.

import { unbroken } from "./history.js";

const SHORTEST = 16;

/** Frequencies, then the one-sided density of each of `signals`. No window spans a jump in time. */
export function spectrum(rows, signals) {
  const { stretches, spacing } = unbroken(
    rows.filter(({ values }) => signals.every((i) => Number.isFinite(values[i]))),
  );
  const even = stretches.map((stretch) => signals.map((signal) => resample(stretch, signal, spacing)));
  const longest = Math.max(0, ...even.map(([values]) => values.length));
  const size = 2 ** Math.floor(Math.log2(longest / 1.5));
  if (size < SHORTEST) return [[], ...signals.map(() => [])];
  const hann = Array.from({ length: size }, (_, i) => Math.sin((Math.PI * i) / size) ** 2);

  const densities = signals.map((_, signal) => {
    const power = new Float64Array(size / 2);
    let windows = 0;
    for (const values of even.map((stretch) => stretch[signal])) {
      for (let end = values.length; end >= size; end -= size / 2, windows++) {
        const piece = values.slice(end - size, end);
        const mean = piece.reduce((sum, value) => sum + value) / size;
        const [real, imaginary] = fourier(piece.map((value, i) => (value - mean) * hann[i]));
        for (let k = 1; k < size / 2; k++) power[k] += real[k] ** 2 + imaginary[k] ** 2;
      }
    }
    return Array.from(power.slice(1), (sum) => (2 * spacing * sum) / (0.375 * size * windows) || null);
  });
  return [densities[0].map((_, k) => (k + 1) / (size * spacing)), ...densities];
}

function resample(rows, signal, spacing) {
  if (rows.length < 2) return [];
  let after = 1;
  return Array.from({ length: Math.round((rows.at(-1).t - rows[0].t) / spacing) + 1 }, (_, i) => {
    const t = rows[0].t + i * spacing;
    while (after < rows.length - 1 && rows[after].t < t) after++;
    const [a, b] = [rows[after - 1], rows[after]];
    return a.values[signal] + ((t - a.t) / (b.t - a.t)) * (b.values[signal] - a.values[signal]);
  });
}

/** Of real values, whose number is a power of two. */
function fourier(values) {
  const half = values.length / 2;
  if (half < 1) return [values, [0]];
  const [evenReal, evenImaginary] = fourier(values.filter((_, i) => i % 2 === 0));
  const [oddReal, oddImaginary] = fourier(values.filter((_, i) => i % 2 === 1));
  const [real, imaginary] = [new Array(2 * half), new Array(2 * half)];
  for (let k = 0; k < half; k++) {
    const [cos, sin] = [Math.cos((Math.PI * k) / half), -Math.sin((Math.PI * k) / half)];
    const [a, b] = [cos * oddReal[k] - sin * oddImaginary[k], sin * oddReal[k] + cos * oddImaginary[k]];
    [real[k], real[k + half]] = [evenReal[k] + a, evenReal[k] - a];
    [imaginary[k], imaginary[k + half]] = [evenImaginary[k] + b, evenImaginary[k] - b];
  }
  return [real, imaginary];
}
