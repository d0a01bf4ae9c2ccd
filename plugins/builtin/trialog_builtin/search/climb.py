"""The `climb` policy."""

from math import gcd, lcm
from random import Random

import trialog


class Climb:
    """Always builds on the champion, taking the directions in turn."""

    def __init__(self, context: trialog.Context) -> None:
        pass

    def choose(self, state: trialog.State, random: Random) -> trialog.Choice:
        directions, agents = state.config.directions or ("",), len(state.config.team)
        turn = state.next_number - 1
        if gcd(agents, len(directions)) > 1:  # or some agents would never meet some directions
            turn += turn // lcm(agents, len(directions))
        return trialog.Choice(state.champion or 0, direction=directions[turn % len(directions)])
