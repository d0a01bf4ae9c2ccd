"""The `pareto` policy and the `pareto` judge."""
