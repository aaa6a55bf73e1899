"""What the tests of the live view share."""

import base64
import io
import sys
import threading
from contextlib import contextmanager

import numpy as np
from PIL import Image

from flumecast.client import Feeder
from support.servers import Process

MARKUP = "<img src=x onerror=alert(1)>&amp;"


def canvas_pixels(page, panel=0):
    """(row, column, RGB), once the next picture has been drawn."""
    script = "canvas => new Promise(done => requestAnimationFrame(() => done(canvas.toDataURL())))"
    address = page.locator(".plot canvas").nth(panel).evaluate(script)
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGB"), int)


def shares(axis, at):
    """How far across the picture a coordinate lies: it reaches half a cell beyond the outer nodes."""
    low, high = 1.5 * axis[0] - 0.5 * axis[1], 1.5 * axis[-1] - 0.5 * axis[-2]
    return (np.asarray(at) - low) / (high - low)


def shown_seq(page):
    """That of the frame on show."""
    return int(page.locator("#clock").inner_text().partition("#")[2].replace(",", ""))


class Demo(Process):
    """`flumecast demo`. Once started, it has a `url`."""

    COMMAND = (sys.executable, "-m", "flumecast", "demo")

    def __init__(self, *options, env=None):
        super().__init__(env)
        self._options = options

    def start(self):
        self.url = self.launch([*self.COMMAND, *self._options], r"is at (\S+) ")[1]


class Trickle:
    """Change `alter` to spoil the readings; clear `flowing` to fall silent with the socket open."""

    def __init__(self):
        self.alter = lambda sample: sample
        self.flowing = threading.Event()
        self.done = threading.Event()
        self.flowing.set()


@contextmanager
def trickling(url, run, model, readings, **options):
    """Feeds `readings` round and round from a thread, 50 a second."""
    trickle = Trickle()
    lap = len(readings) / model.rate + 2 * model.window

    def feed():
        seq = 0
        while not trickle.done.wait(0.02):
            if trickle.flowing.is_set():
                laps, index = divmod(seq, len(readings))
                seq = feeder.send(trickle.alter(readings[index]), laps * lap + index / model.rate) + 1

    with Feeder(url, run, model="flow", **options) as feeder:
        thread = threading.Thread(target=feed)
        thread.start()
        try:
            yield trickle
        finally:
            trickle.done.set()
            thread.join()
