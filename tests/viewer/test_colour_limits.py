"""The page's colour limits are those of Python's rule, rounded outwards."""

import numpy as np

from flumecast.analysis.colours import colour_limits
from support.browser import wait_for_state

FITTED = """async (cases) => {
  const { fitted } = await import("/static/layers.js");
  return cases.map(([values, signed]) => fitted({ signed: signed ?? undefined }, Float32Array.from(values)));
}"""


def sets_of_values():
    chance = np.random.default_rng(0)
    yield from ([], [np.nan], [0, 0], [7, 7], [-7, -7], [0, 1], [-1.04, 1], [np.inf, 1, 2], [101325, 101325.5])
    for lesser in (0.04, 0.06, 0.19):  # about the share at which both signs matter
        yield np.linspace(-lesser, 1, 1000)
        yield np.linspace(-1, lesser, 1000)
    yield np.append(np.linspace(-1, 2, 1000), -77)
    for size in (3, 30, 300):
        for _ in range(10):
            yield 10 ** chance.uniform(-6, 6) * chance.normal(chance.uniform(-4, 4), 1, size)


def test_the_page_follows_the_rule(page, server):
    page.goto(f"{server.url}/#run=flow")
    wait_for_state(page, "stopped")
    cases = [(np.float32(values), signed) for values in sets_of_values() for signed in (None, True, False)]
    fitted = page.evaluate(FITTED, [[values.tolist(), signed] for values, signed in cases])
    for (values, signed), (page_low, page_high) in zip(cases, fitted, strict=True):
        low, high = colour_limits(values, signed)
        outwards = np.array([low - page_low, page_high - high]) / (high - low)
        assert outwards.min() > -1e-9 and outwards.max() <= 0.2, (values, signed)
        assert (page_low == -page_high) == (low == -high), (values, signed)
