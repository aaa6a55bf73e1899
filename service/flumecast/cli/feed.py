"""`flumecast feed`"""

import hashlib
import math
import signal
import time
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from flumecast.cli.reading import read_calibration, tell, with_log_options, with_read_options
from flumecast.client import Feeder, fetch_model
from flumecast.client.link import Report, address
from flumecast.errors import FlumecastError
from flumecast.feed.feeding import feed_frames, feed_live, feed_logs
from flumecast.feed.pacing import Pace
from flumecast.feed.sender import Outlet, Stop
from flumecast.feed.spool import DiskBacklog
from flumecast.instruments.live import ClockChoice
from flumecast.instruments.merging import Target
from flumecast.instruments.options import LogOptions
from flumecast.instruments.sources.kinds import is_live
from flumecast.wire import Change, Gap
from flumecast_offline.readers import ReadOptions, holds_fields, open_recordings

SPOOL = Path(typer.get_app_dir("flumecast"), "spool")
UNTIMED_HZ = 25.0  # the pace of a replay whose time is in frames, or in a unit longer than seconds
SOURCES = (
    "Live lines: - (standard input), tail:FILE, serial:DEVICE@BAUD, tcp:PORT, udp:PORT; several are merged. "
    "Or probe logs to replay. Or a PIV recording, to replay as the model's probes would see it."
)


@with_log_options
@with_read_options
def command(
    sources: Annotated[list[str], typer.Argument(help=SOURCES)],
    url: Annotated[str, Option(envvar="FLUMECAST_URL", help="The server.")] = "http://127.0.0.1:8000",
    run: Annotated[str | None, Option(help="The run to start or carry on. Default: the date and time.")] = None,
    model: Annotated[str | None, Option(help="The model, if the server has several.")] = None,
    token: Annotated[str | None, Option(envvar="FLUMECAST_TOKEN", help="The server's token, if it has one.")] = None,
    calibration: Annotated[Path | None, Option(help="A file from `flumecast check --calibrate`.")] = None,
    speed: Annotated[float, Option(min=0, help="Of a replay, as a multiple of its own; 0 is flat out.")] = 1,
    hz: Annotated[float | None, Option(min=0, help="Replay about this many frames a second instead.")] = None,
    noise: Annotated[float, Option(min=0, help="Noise to add to a recording's samples, in its units.")] = 0,
    clock: Annotated[ClockChoice, Option(help="Time live lines by their own times, or as they arrive.")] = "auto",
    stop_after_idle: Annotated[float | None, Option(min=0, help="End after this many seconds without a line.")] = None,
    spool: Annotated[
        Path, Option(envvar="FLUMECAST_SPOOL", help="The folder for samples that the server has not acknowledged.")
    ] = SPOOL,
    *,
    read: ReadOptions,
    log: LogOptions,
) -> None:
    """Send probe samples to a server. A restart of either end loses none: run the same command again."""
    live = all(map(is_live, sources))
    if not live and any(map(is_live, sources)):
        raise FlumecastError("Give either live sources or files to replay. tail:FILE follows a file as a live source.")
    if len(set(sources)) < len(sources):
        raise FlumecastError("A source is given twice.")
    if run and "/" in run:
        raise FlumecastError(f"{run!r} cannot name a run. Use letters, digits, dots, hyphens and underscores.")
    if not math.isfinite(speed + noise + (hz or 0)):
        raise FlumecastError("--speed, --hz and --noise must be finite.")
    paths = [] if live else list(map(Path, sources))
    recording, *others = open_recordings(paths, read) if paths and holds_fields(paths[0], read) else [None]
    if others:
        raise FlumecastError(f"These are {len(others) + 1} recordings. Feed each as a run of its own.")
    if not recording and read.model_fields_set - {"rate"}:
        option = min(read.model_fields_set - {"rate"}).replace("_", "-")
        raise FlumecastError(f"--{option} is for PIV recordings, and {sources[0]} is none.")
    if read.rate and not log.log_rate:
        log = log.model_copy(update={"log_rate": (str(read.rate),)})
    correction = read_calibration(calibration)

    identity = repr((address(url, "http"), run or (model, str(Path.cwd()), sources, read.frames)))
    name = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
    backlog = DiskBacklog(spool / f"{name}.db", run or time.strftime("%Y%m%d-%H%M%S-") + name[:4])
    stop, finished = Stop(), False
    try:
        feeder = Feeder(
            url,
            backlog.run,
            model,
            "field" if recording else "ack",
            token=token,
            feeder=backlog.feeder,
            calibration=correction,
            backlog=backlog,
            on_notice=_report,
            patience=None,
        )
        with feeder, stop.listening():
            hello, outlet, score = feeder.hello, Outlet(feeder, backlog, tell), ""
            target = Target(hello.channels, hello.rate, hello.time_unit)
            verb = "Carrying on" if hello.next_seq or backlog.next_seq else "Feeding"
            print(f"{verb} run {hello.run} with model {hello.model}. Watch it at {address(url, 'http')}/", flush=True)
            timed = hello.time_unit is not None and target.seconds <= 1
            pace = Pace(hz / hello.rate if hz is not None else speed * (1 if timed else UNTIMED_HZ / hello.rate))
            if recording:
                scorer = feed_frames(outlet, stop, recording, fetch_model(url, hello.digest, token=token), noise, pace)
                if scorer.frames:
                    score = f" Error over {scorer.frames:,} frames: {scorer.error:.3f} of the r.m.s. fluctuation."
            elif live:
                feed_live(outlet, stop, sources, target, log, clock, stop_after_idle or math.inf)
            else:
                feed_logs(outlet, stop, paths, target, log, pace)
            outlet.finish(stop)
            finished = stop.signal != signal.SIGTERM  # a service that is restarted carries its run on
    finally:
        backlog.close(finished)
    if outlet.skipped:
        tell(f"The run already reached past the first {outlet.skipped:,} samples. Another --run would take them all.")
    if not backlog.next_seq and not outlet.skipped and not stop:
        raise FlumecastError("No row of numbers came, so nothing was sent.")
    typer.echo(f"Sent {outlet.sent:,} samples; run {hello.run} has them on disk.{score}\x1b[K")


def _report(report: Report) -> None:
    if isinstance(report, Gap):
        tell(f"Samples {report.first} to {report.last} are recorded as a gap: {report.reason}.")
    elif isinstance(report, Change):
        tell(f"From t = {report.t:.10g} the status is {report.status.replace('_', ' ')}. {report.cause}".strip())
    else:
        tell(report.message)
