"""`flumecast feed`."""

import math
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from flumecast.cli.common.files import read_calibration
from flumecast.cli.common.flags import with_log_options, with_read_options
from flumecast.cli.common.terminal import tell
from flumecast.cli.feed.recordings import open_recording, replay_recording
from flumecast.cli.feed.session import Destination, FeedSession
from flumecast.errors import FlumecastError
from flumecast.feed.live import LiveFeed
from flumecast.feed.logs import feed_logs
from flumecast.feed.output_lines import open_outlet
from flumecast.feed.pacing import Pace
from flumecast.feed.sender import NotThisRun
from flumecast.field_options import ReadOptions
from flumecast.instruments.live.merger import ClockChoice
from flumecast.instruments.options import LogOptions
from flumecast.instruments.sources.opening import followed_path, is_live
from flumecast.progress import ERASE_TO_LINE_END

NOT_ALL_RECORDED = 3  # the exit code; 1 is an error, and 2 a wrong option
SPOOL = Path(typer.get_app_dir("flumecast"), "spool")
SOURCES = (
    "Live lines: - (standard input), tail:FILE, serial:DEVICE@BAUD, tcp:PORT, udp:PORT; several are merged. "
    "Or probe logs to replay. Or a PIV recording, to replay as the model's probes would see it."
)
OUTPUTS = "Return the model's outputs as text, a line a sample: to programs that connect by TCP, or to one by UDP."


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
    outputs: Annotated[str | None, Option(metavar="tcp:PORT|udp:HOST:PORT", help=OUTPUTS)] = None,
    spool: Annotated[
        Path, Option(envvar="FLUMECAST_SPOOL", help="The folder for samples that the server has not acknowledged.")
    ] = SPOOL,
    *,
    read: ReadOptions,
    log: LogOptions,
) -> None:
    """Send probe samples to a server. A restart of either end loses none: run the same command again.

    Exits with 0 if every row was recorded, and with 3 if some were set aside or a file could not be followed.
    """
    live = _are_live(sources)
    if run and "/" in run:
        raise FlumecastError(f"{run!r} cannot name a run. Use letters, digits, dots, hyphens and underscores.")
    if not all(map(math.isfinite, (speed, noise, hz or 0))):
        raise FlumecastError("--speed, --hz and --noise must be finite.")
    paths = [] if live else [Path(source) for source in sources]
    recording = open_recording(paths, read) if paths else None
    if recording is None:
        log = _with_rate_of(read, log, sources[0])
    correction = read_calibration(calibration)

    def feed(session: FeedSession) -> str:
        """Gives a sentence on the error, if there is one to be measured."""
        if recording is not None:
            return replay_recording(session, recording, correction, speed=speed, hz=hz, noise=noise)
        is_repeatable = not live or (all(map(followed_path, sources)) and clock != "arrival")
        with session.sending("ack", correction, is_repeatable=is_repeatable) as sender:
            if live:
                live_feed = LiveFeed(sender, sources, log, tell, clock)
                if run is None:
                    live_feed.require_earlier_files()
                live_feed.run(stop_after_idle or math.inf)
            else:
                feed_logs(sender, paths, log, tell, Pace.for_model(sender.feeder.hello, speed, hz))
        return ""

    with open_outlet(outputs, tell) if outputs else nullcontext() as outlet:
        destination = Destination(url=url, run=run, model=model, token=token, outlet=outlet)
        try:
            with FeedSession(destination, spool, sources, read.frames) as session:
                score = feed(session)
        except NotThisRun:
            if run:
                raise
            tell(f"Run {session.run} was fed from other data, so it ends here and a new one starts.")
            with FeedSession(destination, spool, sources, read.frames) as session:
                score = feed(session)
    typer.echo(f"{session.outcome}{score} {session.losses}".strip() + ERASE_TO_LINE_END)
    if session.losses:
        raise typer.Exit(NOT_ALL_RECORDED)


def _are_live(sources: list[str]) -> bool:
    """Refuses a mixture of live sources and files."""
    n_live = sum(map(is_live, sources))
    if 0 < n_live < len(sources):
        raise FlumecastError("Give either live sources or files to replay. tail:FILE follows a file as a live source.")
    if len(set(sources)) < len(sources):
        raise FlumecastError("A source is given twice.")
    return n_live > 0


def _with_rate_of(read: ReadOptions, log: LogOptions, source: str) -> LogOptions:
    """Of the flags for PIV recordings, lines of samples take only --rate, as --log-rate."""
    if misplaced := read.model_fields_set - {"rate"}:
        raise FlumecastError(f"`{min(misplaced)}=` is for PIV recordings, and {source} is none.")
    if read.rate and not log.log_rate:
        return log.model_copy(update={"log_rate": (str(read.rate),)})
    return log
