// Perceptual colour maps: viridis and magma (van der Walt and Smith, CC0), and RdBu (Cynthia Brewer, ColorBrewer).

const STOPS = {
  viridis:
    "440154 48186a 472d7b 424086 3b528b 33638d 2c728e 26828e 21918c 1fa088 28ae80 3fbc73 5ec962 84d44b addc30 d8e219 fde725",
  magma:
    "000004 0a0822 1d1147 36106b 51127c 6a1c81 832681 9c2e7f b73779 d0416f e75263 f56b5c fc8961 fea772 fec488 fde2a3 fcfdbf",
  diverging: "053061 2166ac 4393c3 92c5de d1e5f0 f7f7f7 fddbc7 f4a582 d6604d b2182b 67001f",
};

function build(name) {
  const stops = STOPS[name].split(" ");
  const byte = (stop, channel) => parseInt(stops[stop].substr(2 * channel, 2), 16);
  const bytes = Uint8ClampedArray.from({ length: 4 * 256 }, (_, i) => {
    const [position, channel] = [((i >> 2) / 255) * (stops.length - 1), i % 4];
    const [before, after] = [Math.floor(position), Math.ceil(position)];
    return channel === 3
      ? 255
      : byte(before, channel) + (position % 1) * (byte(after, channel) - byte(before, channel));
  });
  return {
    pixels: new Uint32Array(bytes.buffer),
    gradient: `linear-gradient(to right, ${stops.map((stop) => `#${stop}`).join()})`,
    ink: name === "diverging" ? "#10151c" : "#ffffff", // for marks drawn over it
  };
}

const MAPS = Object.fromEntries(Object.keys(STOPS).map((name) => [name, build(name)]));

export const colourMap = ([low, high], preferred = "viridis") => MAPS[low === -high ? "diverging" : preferred];

export const SOLID = "#8b9099";
export const LINES = ["#3b8fe0", "#e8833a", "#a071d9", "#2aa889"]; // legible on light and on dark
