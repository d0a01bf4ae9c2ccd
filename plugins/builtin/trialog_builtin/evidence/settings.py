"""The `[settings.confirm]` table, which `ablate` reads too."""

from typing import Annotated, Literal

import msgspec

PAIRS = 6  # for ablations and the sealed command, unless `pairs` is set


class Settings(msgspec.Struct):
    #: Runs of each side. None: as many as the gain, the noise and a run's cost call for.
    pairs: Annotated[int, msgspec.Meta(ge=2, le=1000)] | None = None
    #: The least coverage of the interval.
    level: Annotated[float, msgspec.Meta(ge=0.5, le=0.999)] = 0.95
    #: Which way the sealed command is better. None: as the study's metric.
    sealed_direction: Literal["higher", "lower"] | None = None
