"""The search policies, and the judge that goes with `pareto`."""

from collections.abc import Callable

import trialog


@trialog.hookimpl
def trialog_policies() -> dict[str, Callable[[trialog.Context], trialog.Policy]]:
    from .climb import Climb
    from .pareto.policy import ParetoSearch
    from .population import Population
    from .tree import Tree

    return {"climb": Climb, "tree": Tree, "population": Population, "pareto": ParetoSearch}


@trialog.hookimpl
def trialog_judges() -> dict[str, Callable[[trialog.Context], trialog.Judge]]:
    from .pareto.judge import ParetoJudge

    return {"pareto": ParetoJudge}
