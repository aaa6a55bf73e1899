"""Finds the subcommand and loads only that, so help is instant and the rig install never meets the trainer."""

import importlib
import os
import sys

COMMANDS = {
    "demo": "Simulate a stalled aerofoil, train on it, and watch it live.",
    "inspect": "Show what a PIV recording holds.",
    "convert": "Write PIV files as one NetCDF file.",
    "study": "Find how many probes you need, where, and with which method.",
    "train": "Learn a flow, place the probes and write a model.",
    "evaluate": "Score a model on new frames.",
    "check": "Test a short probe log against a model, and propose a calibration.",
    "commission": "Find how the probes are really mounted from a log, and refit a model to them.",
    "pair": "Refit a model to a short PIV recording taken with its probes logging.",
    "serve": "Turn live probe samples into fields.",
    "feed": "Send probe samples to a server.",
    "reconstruct": "Turn a whole probe log into fields, offline.",
    "export": "Write a recorded run as NetCDF, a ParaView series or a movie.",
    "analyse": "Report the statistics, spectra and averages of a run or a log.",
}
USAGE = "\n".join(
    [
        "Usage: flumecast COMMAND [OPTIONS]\n\nThe whole velocity field, live, from a few probes.\n\nCommands:",
        *(f"  {name:13}{summary}" for name, summary in COMMANDS.items()),
        "\n`flumecast COMMAND --help` lists a command's options; `flumecast --version` gives the version.",
    ]
)


def main(arguments: list[str] | None = None) -> None:
    """Run the command in `arguments`, by default the process's own."""
    name, *options = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("--help", "-h"):
        print(USAGE)
    elif name == "--version":
        from importlib.metadata import version

        print("flumecast", version("flumecast"))
    elif name in COMMANDS:
        _run(name, options)
    else:
        print(f"There is no command {name!r}.\n\n{USAGE}", file=sys.stderr)
        sys.exit(2)


def _run(name: str, options: list[str]) -> None:
    if name == "serve":
        # A threaded BLAS stalls for milliseconds when the cores are busy. It reads this when numpy is imported.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import typer

    from flumecast.commands import running_a_command

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    with running_a_command():
        app.command(name)(importlib.import_module(f"flumecast.cli.{name}").command)
        app(options, prog_name=f"flumecast {name}", help_option_names=["-h", "--help"])
