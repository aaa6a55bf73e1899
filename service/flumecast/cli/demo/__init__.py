"""`flumecast demo`."""

import signal
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI
from typer import Option

from flumecast.cli.demo.cache import default_folder, models_folder, prepare
from flumecast.cli.demo.flume import DemoFlume
from flumecast.errors import FlumecastError
from flumecast.server.app import create_app
from flumecast.server.process import Server
from flumecast.server.settings import Settings

USUAL_PORT = 8000
START_POLL_SECONDS = 0.01
TEXT_BROWSERS = ("www-browser", "links", "elinks", "lynx", "w3m")  # these would take the terminal


def command(
    port: Annotated[int | None, Option(min=0, max=65535, help="[default: 8000, or a free one if that is busy]")] = None,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    cache: Annotated[
        Path | None, Option(help="Where the simulation and model are kept.  [default: ~/.cache/flumecast]")
    ] = None,
    browser: Annotated[bool, Option(help="Open the live view.")] = True,
    duration: Annotated[float | None, Option(min=0, help="Seconds to feed for.  [default: until Ctrl-C]")] = None,
) -> None:
    """Simulate a stalled aerofoil, train on it, and watch frames that the model has never seen, live."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="flumecast-demo-") as data:
        cache = cache or default_folder()
        flume = DemoFlume(*prepare(cache))
        settings = Settings(
            models=models_folder(cache),
            data=Path(data),
            host=host,
            port=port or 0,
            redis=None,
            tls_cert=None,
            tls_key=None,
        )
        app = create_app(settings)
        app.router.routes[:0] = flume.routes().routes  # ahead of the static file that one of them replaces
        server = _bind(app, settings, port)
        with _running(server):
            print(f"The live view is at {server.url}  (Ctrl-C stops it)", flush=True)
            tokens = app.state.tokens
            if tokens.files:
                print(f"Its token is in {tokens.files[0]}", flush=True)
            if browser:
                threading.Thread(target=_open_browser, args=(server.url,), daemon=True).start()
            flume.feed(server.url, tokens.write, duration)


def _bind(app: FastAPI, settings: Settings, port: int | None) -> Server:
    """Without a `port`, the usual one if it is free, and else the one that the system picks for `settings`."""
    if port is None:
        with suppress(FlumecastError):
            return Server(app, settings.model_copy(update={"port": USUAL_PORT}))
    return Server(app, settings)


@contextmanager
def _running(server: Server) -> Iterator[None]:
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not server.started:
            time.sleep(START_POLL_SECONDS)
        yield
    finally:
        server.should_exit = True
        thread.join()


def _open_browser(url: str) -> None:
    with suppress(webbrowser.Error):
        browser = webbrowser.get()
        if browser.name not in TEXT_BROWSERS:
            browser.open(url)
