"""`flumecast serve`."""

import logging
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import ValidationError
from typer import Argument, Option

from flumecast.errors import FlumecastError, explain_arguments
from flumecast.server.library import Library
from flumecast.server.settings import Settings


def _option(name: str, meaning: str) -> Any:
    """Settings holds the defaults, and reads the environment for whatever is not given here."""
    default = Settings.model_fields[name].default
    return Option(help=meaning if default is None else f"{meaning}  [default: {default}]")


def command(
    models: Annotated[Path | None, Argument(help="The folder that holds the models.", metavar="MODELS_DIR")] = None,
    host: Annotated[str | None, _option("host", "Any address but loopback needs a token.")] = None,
    port: Annotated[int | None, _option("port", "0 takes a free one.")] = None,
    data: Annotated[Path | None, _option("data", "Where runs are recorded.")] = None,
    redis: Annotated[str | None, _option("redis", "A redis:// URL, to share runs with replicas and programs.")] = None,
    redis_megabytes: Annotated[float | None, _option("redis_megabytes", "The size of each run's stream.")] = None,
    url: Annotated[str | None, _option("url", "Where replicas reach this server.")] = None,
    token: Annotated[str | None, _option("token", "Allows everything. Generated off loopback if not given.")] = None,
    read_token: Annotated[str | None, _option("read_token", "Allows watching and queries only.")] = None,
    tls_cert: Annotated[Path | None, _option("tls_cert", "A PEM certificate, for https and wss.")] = None,
    tls_key: Annotated[Path | None, _option("tls_key", "Its private key.")] = None,
    threads: Annotated[int | None, _option("threads", "Threads for one decode.")] = None,
    provider: Annotated[str | None, _option("provider", "onnxruntime's execution provider.")] = None,
    max_feeders: Annotated[int | None, _option("max_feeders", "Feed sockets at once.")] = None,
    max_watchers: Annotated[int | None, _option("max_watchers", "Watch sockets at once.")] = None,
    max_runs: Annotated[int | None, _option("max_runs", "Runs in the data folder.")] = None,
) -> None:
    """Turn live probe samples into fields. Each option can also be set as FLUMECAST_NAME in the environment."""
    settings = _settings(
        models=models,
        host=host,
        port=port,
        data=data,
        redis=redis,
        redis_megabytes=redis_megabytes,
        url=url,
        token=token,
        read_token=read_token,
        tls_cert=tls_cert,
        tls_key=tls_key,
        threads=threads,
        provider=provider,
        max_feeders=max_feeders,
        max_watchers=max_watchers,
        max_runs=max_runs,
    )
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("flumecast").setLevel(logging.INFO)
    _serve(settings)


def _settings(**flags: Any) -> Settings:
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        raise FlumecastError(f"{explain_arguments(error)}. See `flumecast serve --help`.") from None


def _serve(settings: Settings) -> None:
    with ThreadPoolExecutor(1) as pool:  # the models are read and hashed while the web framework is imported
        loading = pool.submit(Library, settings)
        from flumecast.server.app import create_app
        from flumecast.server.process import Server
    library = loading.result()
    app = create_app(settings, library)
    server = Server(app, settings)

    names = ", ".join(library.served) or f"no models yet (`flumecast train DATA -o {settings.models / 'NAME'}`)"
    print(f"Serving {names} at {server.url}, recording to {settings.data}", flush=True)
    for file in app.state.tokens.files:
        kind = "read-only token" if "read" in file.name else "token"
        print(f"The {kind} is in {file}", flush=True)

    def stop(*_: object) -> None:
        server.should_exit = True

    # uvicorn raises the signal again once it has shut down, which would make a clean stop look like a failure.
    signal.signal(signal.SIGTERM, stop)
    with suppress(KeyboardInterrupt):
        server.run()
