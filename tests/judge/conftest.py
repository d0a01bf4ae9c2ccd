from importlib.util import module_from_spec, spec_from_file_location

import pytest

from support import ROOT


@pytest.fixture(scope="session")
def sim():
    """The benchmark's simulator: the real planner and fold around a made-up evaluator."""
    spec = spec_from_file_location("keep_rule", ROOT / "benchmarks" / "keep_rule.py")
    spec.loader.exec_module(module := module_from_spec(spec))
    return module
