"""What the judge `race` and the proof share: the price of a run, its noise, and the plan."""
