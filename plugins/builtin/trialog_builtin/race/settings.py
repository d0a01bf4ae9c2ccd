"""The `[settings.race]` table."""

from typing import Annotated

import msgspec

from ..evidence.costs import RunCost


class Settings(msgspec.Struct):
    #: One run costs as much as this many agent turns. None: as measured.
    run_cost: RunCost | None = None
    #: For one decision, both sides together. None: 200, or 9 under the strict rule.
    max_runs: Annotated[int, msgspec.Meta(ge=3, le=200)] | None = None
    #: The standard error of the evaluator's own sample, which no repeat reduces.
    stderr: Annotated[float, msgspec.Meta(ge=0, le=1e300)] = 0.0
    #: Selects the strict rule, with this one-sided confidence. Its default is 0.99.
    confidence: Annotated[float, msgspec.Meta(ge=0.8, le=0.9999)] | None = None
    #: Selects the strict rule. The lead that is worth more runs, in deviations: 1.95 by default.
    resolution: Annotated[float, msgspec.Meta(gt=0, le=100)] | None = None
