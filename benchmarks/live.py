"""What the server's benchmarks share: options, samples, the yardstick D, real processes and a timed raw client."""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import numpy as np
from websockets.asyncio.client import connect

import flumecast
from flumecast.wire import samples_from

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.servers import Process, serving

PAPER_RATE = 750


def options(description, **sizes):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--models", type=Path, required=True, help="holds the bundles `paper`, `control` and `lift`")
    parser.add_argument("--flow", type=Path, help="a stall on their grid to probe; else one is simulated, once")
    parser.add_argument("--threads", type=int, default=2, help="the server's threads for one decode")
    for name, default in sizes.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default, help=" ")
    return parser.parse_args()


def row(path, measured, beside="", target="", met=None):
    print(
        f"| {path} | {measured} | {beside} | {target} | {'' if met is None else 'yes' if met else 'no'} |", flush=True
    )


def ms(seconds):
    return f"{float(f'{1000 * seconds:.3g}'):g} ms"


def p99(seconds):
    return float(np.percentile(seconds, 99))


def timings(work, count):
    seconds = []
    for index in range(count):
        started = time.perf_counter()
        work(index)
        seconds.append(time.perf_counter() - started)
    return seconds


def decode_seconds():
    """D: a plain float32 onnxruntime MatMul of (1, 500) by (500, 50952), on one thread."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    weights = numpy_helper.from_array(np.random.default_rng(0).random((500, 50_952), np.float32), "modes")
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "ab"]
    graph = helper.make_graph([helper.make_node("MatMul", ["a", "modes"], ["b"])], "D", *ports, [weights])
    content = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session, coefficients = onnxruntime.InferenceSession(content, settings), np.ones((1, 500), np.float32)
    return float(np.median(timings(lambda _: session.run(None, {"a": coefficients}), 200)))


def samples(given, name, count):
    """What the model's probes read in the flow, repeated to `count` binary samples. They are kept beside the model."""
    model = flumecast.load(given.models / name)
    if not (kept := given.models / f".{name}-{model.digest[:12]}.npy").exists():
        from flumecast_offline.readers import ReadOptions, open_recordings
        from flumecast_offline.simulator import stall

        flow = open_recordings([given.flow], ReadOptions())[0] if given.flow else stall(3000, seed=101).recording()
        blocks = (flow.read(start, min(start + 500, len(flow))) for start in range(0, len(flow), 500))
        np.save(kept, np.concatenate([model.read_channels(block) for block in blocks]))
    return samples_from(np.arange(count), np.nan, np.resize(np.load(kept), (count, len(model.channels))))


@contextmanager
def server(given, name, *flags):
    flags = "--threads", given.threads, *flags
    with tempfile.TemporaryDirectory() as data, serving(given.models / name, data, *flags) as running:
        yield running


class Bare(Process):
    """bare.py: the same web stack with nothing behind it."""

    def start(self):
        self.port = int(self.launch([sys.executable, Path(__file__).with_name("bare.py")], r"port (\d+)\n")[1])
        self.url, self.ws = f"http://127.0.0.1:{self.port}", f"ws://127.0.0.1:{self.port}"


@asynccontextmanager
async def socket(url):
    """Past the server's first message."""
    async with connect(url, compression=None, proxy=None, max_size=None, close_timeout=0.5) as connection:
        await connection.recv()
        yield connection


async def stream(url, records, rate=None, batch=1):
    """Sends at `rate` or flat out. Gives the seconds in all, and those to each sample's frame and ack."""
    sent, framed, acked = (np.full(len(records), np.nan) for _ in range(3))
    messages = [records[start : start + batch].tobytes() for start in range(0, len(records), batch)]

    async def send():
        for index, message in enumerate(messages):
            if rate and (wait := started + index * batch / rate - time.perf_counter()) > 0:
                await asyncio.sleep(wait)
            elif not index % 16:
                await asyncio.sleep(0)
            sent[index * batch : (index + 1) * batch] = time.perf_counter()
            await connection.send(message)

    async with socket(url) as connection:
        started, frames, settled = time.perf_counter(), 0, 0
        sending = asyncio.create_task(send())
        while frames < len(records):
            if not isinstance(message := await connection.recv(), str):
                framed[frames] = time.perf_counter()
                assert int.from_bytes(message[:8], "little") == frames, "a frame is lost or out of order"
                frames += 1
            elif (notice := json.loads(message))["type"] == "ack":
                acked[settled : notice["seq"] + 1], settled = time.perf_counter(), notice["seq"] + 1
            else:
                assert notice["type"] == "event", notice
        await sending
    return framed[-1] - started, framed - sent, (acked - sent)[:settled]


async def watch(url, counts, index):
    """Counts frames into `counts[index]` until cancelled."""
    async with socket(url) as connection:
        async for message in connection:
            counts[index] += not isinstance(message, str)
