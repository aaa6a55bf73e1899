"""What a user can say about the probes' signals."""

from pathlib import Path
from typing import Self

from pydantic import NonNegativeFloat, PositiveFloat, model_validator

from flumecast.instruments.options import LogOptions
from flumecast.model.instrument import Quantity
from flumecast_offline.options.seeded import Seeded
from flumecast_offline.probes.kinds.options import MOST_CHANNELS as MOST_CHANNELS
from flumecast_offline.probes.kinds.options import (
    RECIPE_OPTIONS,
    AngleTolerance,
    GainTolerance,
    Kind,
    KingsLaw,
    PresetChoice,
)
from flumecast_offline.quantities.options import MOST_OUTPUTS, OutputDefinition

FOR_ONE_KIND = ("instrument", "probe_measures", "kings_law", "density")  # which several kinds cannot share
# Those that tell of more than a perfect probe with its noise and rate.
DESCRIBING = ("instruments", *(option for option in RECIPE_OPTIONS.values() if option not in ("noise", "probe_rate")))


class SignalOptions(Seeded):
    noise: NonNegativeFloat | None = None  # in the data's units
    probe_rate: PositiveFloat | None = None  # of the live feed, if it is not the PIV's; by default the fastest kind's
    history: bool = True  # a method that can may read earlier samples
    lead: NonNegativeFloat = 0  # how long after the newest sample the field lies
    freestream: PositiveFloat | None = None  # the recording's speed; adds a channel for today's
    probe_logs: tuple[Path, ...] = ()  # one a recording, or as many for each
    log_channels: tuple[str, ...] = ()  # the logs' columns that the model reads; by default, all that vary
    inputs: tuple[str, ...] = ()  # the logs' columns that are known, and not sensed
    plan: bool = False  # the inputs that are planned over the `lead` will be fed too
    predict: tuple[str, ...] = ()  # the logs' columns to learn as outputs
    outputs: tuple[OutputDefinition, ...] = ()
    clock_offset: float | None = None  # log time less PIV time
    log: LogOptions = LogOptions()

    # Several kinds of instrument, or one by the options after this. `Kind` says what each means.
    instruments: tuple[Kind, ...] = ()
    instrument: PresetChoice | None = None
    probe_measures: Quantity | None = None
    probe_delay: NonNegativeFloat | None = None
    probe_lag: NonNegativeFloat | None = None
    probe_volume: NonNegativeFloat | None = None
    position_tolerance: NonNegativeFloat | None = None
    angle_tolerance: AngleTolerance | None = None
    gain_tolerance: GainTolerance | None = None
    delay_tolerance: NonNegativeFloat | None = None
    kings_law: KingsLaw | None = None
    density: PositiveFloat | None = None

    @model_validator(mode="after")
    def _instruments_agree(self) -> Self:
        if self.log_channels and not self.has_logged_instruments:
            raise ValueError("`log_channels=` picks columns of `probe_logs=`, where no probes are placed or installed")
        if self.has_logged_instruments and self.describes_instruments:
            raise ValueError("`probe_logs=` shows the instruments as they are, so they cannot be described beside it")
        for option in FOR_ONE_KIND:
            if self.instruments and getattr(self, option):
                raise ValueError(f"`{option}=` is for a rig of one kind: say it in its [[instruments]] table instead")
        labels = [kind.label for kind in self.kinds]
        for kind in self.kinds:
            if labels.count(kind.label) > 1:
                raise ValueError(f"two [[instruments]] are called {kind.label}: give each its own name")
            if refusal := kind.refusal():
                raise ValueError(refusal)
            if kind.rate and self.probe_rate and kind.rate > self.probe_rate:
                raise ValueError(
                    f"`probe_rate=` is {self.probe_rate:g}, but {kind.label} samples at {kind.rate:g}. "
                    "Leave it out, and the model takes the fastest instrument's rate"
                )
        return self

    @model_validator(mode="after")
    def _quantities_agree(self) -> Self:
        if self.reads_logged_quantities and not self.probe_logs:
            raise ValueError("`inputs=` and `predict=` name columns of `probe_logs=`")
        if self.plan and not (self.inputs and self.lead):
            raise ValueError("`plan=True` is for `inputs=` over a `lead=`; give both")
        if self.plan and self.freestream:
            raise ValueError("`plan=True` cannot follow another speed, so it does not go with `freestream=`")
        if len(self.output_definitions) > MOST_OUTPUTS:
            raise ValueError(f"there are {len(self.output_definitions)} outputs; a model takes up to {MOST_OUTPUTS}")
        return self

    @property
    def output_definitions(self) -> tuple[OutputDefinition, ...]:
        """Those of `predict`, then the others."""
        return (*(OutputDefinition(name=name, quantity="column") for name in self.predict), *self.outputs)

    @property
    def reads_logged_quantities(self) -> bool:
        """Whether any input or output is a column of the logs."""
        return bool(self.inputs) or any(definition.is_logged for definition in self.output_definitions)

    @property
    def has_logged_instruments(self) -> bool:
        """Whether the model reads the instruments of its logs, and no probes of the frames."""
        return bool(self.probe_logs)

    @property
    def describes_instruments(self) -> bool:
        """Whether the probes are anything but perfect ones with noise and a rate."""
        return any(getattr(self, option) not in (None, ()) for option in DESCRIBING)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """At least one. Each has the recipe's own options where its table is silent."""
        shared = {
            key: getattr(self, option) for key, option in RECIPE_OPTIONS.items() if option in self.model_fields_set
        }
        return tuple(
            table.model_copy(update={key: value for key, value in shared.items() if getattr(table, key) is None})
            for table in self.instruments or (Kind(),)
        )
