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

from typer import Option

from flumecast.cli.demo.cache import default_folder, prepare
from flumecast.cli.demo.rig import Rig
from flumecast.errors import FlumecastError
from flumecast.server.app import create_app
from flumecast.server.process import Server
from flumecast.server.settings import Settings

USUAL_PORT = 8000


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
        rig = Rig(*prepare(cache or default_folder()))
        settings = Settings(
            models=Path(str(rig.model.path)).parent,
            data=Path(data),
            host=host,
            port=port or 0,
            redis=None,
            tls_cert=None,
            tls_key=None,
        )
        app = create_app(settings)
        app.router.routes[:0] = rig.routes().routes  # ahead of the static file that one of them replaces
        try:
            server = Server(app, settings.model_copy(update={"port": USUAL_PORT if port is None else port}))
        except FlumecastError:
            if port is not None:
                raise
            server = Server(app, settings)
        with _running(server):
            print(f"The live view is at {server.url}  (Ctrl-C stops it)", flush=True)
            for file in app.state.tokens.files[:1]:
                print(f"Its token is in {file}", flush=True)
            if browser:
                threading.Thread(target=_open_browser, args=(server.url,), daemon=True).start()
            rig.feed(server.url, app.state.tokens.write, duration)


@contextmanager
def _running(server: Server) -> Iterator[None]:
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        yield
    finally:
        server.should_exit = True
        thread.join()


def _open_browser(url: str) -> None:
    with suppress(webbrowser.Error):
        browser = webbrowser.get()
        if browser.name not in ("www-browser", "links", "elinks", "lynx", "w3m"):  # these would take the terminal
            browser.open(url)
