// Units that follow from a model's grid, by the rules of model/geometry/. A test runs both.

const METRES_IN = new Map(Object.entries({ m: 1, cm: 0.01, mm: 0.001, um: 1e-6, µm: 1e-6, μm: 1e-6, in: 0.0254 }));

export const yUnit = (grid) => grid.y_unit ?? grid.length_unit.replace("degrees_east", "degrees_north");

/** The velocity's unit, and those of length and time in it. */
function speedUnits({ components, units }) {
  const velocity = units[components.indexOf("u")] ?? "";
  const match = velocity.match(/^(.+?)\s*\/\s*(.+)$/) ?? velocity.match(/^(\w+)[ .*](\w+)(?:\^|\*\*)?-1$/);
  return [velocity, ...(match?.slice(1) ?? [velocity, ""])];
}

/** Along x and y: 1,000 for m/s on a grid in mm. */
export function slopeFactors(grid) {
  const [, travelled] = speedUnits(grid);
  return [grid.length_unit, yUnit(grid)].map((length) => METRES_IN.get(travelled) / METRES_IN.get(length) || 1);
}

export function vorticityUnit(grid) {
  const [velocity, travelled, time] = speedUnits(grid);
  const length = grid.length_unit;
  if (!velocity || !length) return "";
  if (!time) return `${velocity}/${length}`;
  const cancels = travelled === length || (METRES_IN.has(travelled) && METRES_IN.has(length));
  return cancels ? `1/${time}` : `(${velocity})/${length}`;
}
