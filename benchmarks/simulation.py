"""A study on a virtual clock.

The shipped judge, planner, merges, guard, proof and fold do the work. Only the agent, the
evaluator, git and the clock are simulated.
"""

import heapq
from functools import partial
from math import inf
from types import SimpleNamespace

import msgspec

import trialog
from trialog import events as ev
from trialog.engine import merges, runs
from trialog.engine.bench import Interrupted
from trialog.engine.decision import Merge, Store, recorded
from trialog.engine.planner import StartTurn, next_step
from trialog.model import budgets, revisions
from trialog.model.fold import apply
from trialog.plugins.selection import Rules
from trialog_builtin.confirm.proof import LineProof
from trialog_builtin.early_stop import CurveStop, CurveVerifier
from trialog_builtin.evidence.plan import Plan
from trialog_builtin.greedy import Greedy
from trialog_builtin.guard import Guard
from trialog_builtin.race.judge import Race
from worlds import curve, transient

JUDGES = {"greedy": Greedy, "race": Race}
TURN = 120.0  # seconds


class Changes:
    """Stands in for git. A commit is a set of proposals, whose effects add up."""

    def __init__(self):
        self.sets, self.names = {"0": frozenset()}, {frozenset(): "0"}

    def name(self, changes):
        name = self.names.setdefault(changes, str(len(self.names)))
        self.sets[name] = changes
        return name

    def transplant(self, onto, old, new):
        sets = self.sets
        return self.name(sets[onto] - (sets[old] - sets[new]) | (sets[new] - sets[old]))

    def commit(self, tree, parents, message):
        return tree

    def stored(self, commit):
        return commit

    def changes(self, old, new):
        return ()

    def pin(self, study, commit):
        pass


class Simulation:
    """One study. A run takes `run_cost` turns, which the judge is told unless it is `measured`."""

    def __init__(
        self,
        judge,
        world,
        proposals,
        *,
        run_cost=1.0,
        measured=False,
        simpler=False,
        details=None,
        **settings,
    ):
        table = {"direction": "higher", "harness": "simulated", "iterations": len(proposals)}
        table |= {"guard": "guard"} if getattr(world, "shape", "") == "flaky-guard" else {}
        race = {} if measured else {"run_cost": run_cost}
        table |= settings | {"settings": {"race": race | settings.get("settings", {})}}
        config = trialog.Config(**table)
        self.plan = Plan(config) if config.finishers else None
        verifiers = {"guard": Guard(trialog.Context("guard", config))} if config.guard else {}
        built = JUDGES[judge](trialog.Context(judge, config))
        self.rules = Rules(self, built, verifiers, prover=self.plan)
        self.world, self.proposals, self.simpler = world, iter(proposals), simpler
        self.details, self.run_cost = details or {}, run_cost
        self.state, self.now, self.agenda = trialog.State(id="s"), 0.0, []
        self.git, self.effects, self.labels, self.run_time = Changes(), [], {}, 0.0
        self.record(
            ev.StudyStarted(config=msgspec.to_builtins(config), base="0"),
            ev.ProposalMade(
                experiment=0, commit="0", tree="0", description="", origin=ev.Origin("baseline")
            ),
        )

    def truth(self, number):
        """The true value of an experiment."""
        return self.value_of(self.state.experiments[number].commit)

    def effect(self, number):
        """The true effect of an experiment on its parent."""
        changes, it = self.git.sets, self.state.experiments[number]
        added = changes[it.commit] - changes[self.state.experiments[it.parents[0]].commit]
        return sum(self.effects[index] for index in added)

    def value_of(self, commit):
        return sum(self.effects[index] for index in sorted(self.git.sets[commit]))

    @property
    def cost(self):
        """All turns and runs, in turns."""
        return len(self.state.sessions) + self.run_time / TURN

    def run(self):
        self.stop = self.search()
        while self.stop.finished and self.plan and self.state.provisional:
            try:
                result = LineProof(self, self.plan, f"confirm {self.state.seq}").run()
            except Interrupted:
                break
            self.record(*(result.events if result else ()))
            if not result or result.outcome:
                break
            if revisions.merging(self.state):
                self.stop = self.search()
        return self

    def search(self):
        state = self.state
        while not isinstance(step := next_step(state, self.rules, self.now), trialog.Stop):
            match step:
                case Store(events):
                    self.record(*events)
                case StartTurn(number, origin):
                    turn = {"session": f"s{number}", "harness": "simulated", "brief": ""}
                    self.record(ev.SessionStarted(**turn, experiment=number, origin=origin))
                case Merge():
                    self.record(*merges.merge(self.git, state, self.rules, step))
                case None:
                    self.wait()
        return step

    # The policy and the bench.

    def choose(self, state, random):
        return trialog.Choice(state.champion)

    def measure(self, label, probe, commit=None):
        if label not in self.labels:
            if stop := budgets.out_of_runs(self.state):
                raise Interrupted(stop)
            self.record(request := runs.request(self.state, self.rules, probe))
            self.labels[label] = request.run
            self.wait()
        return self.state.runs[self.labels[label]]

    def runs_left(self):
        return budgets.runs_left(self.state, self.now) if self.plan else inf

    def record(self, *events):
        for event in events:
            apply(self.state, self.state.seq + 1, self.now, event)
            if isinstance(event, ev.RunRequested):
                seconds, ending = self.perform(event)
                self.run_time += seconds
                heapq.heappush(self.agenda, (self.now + seconds, self.state.seq, ending))
            elif isinstance(event, ev.SessionStarted):
                ending = partial(self.end_turn, event)
                heapq.heappush(self.agenda, (self.now + TURN, self.state.seq, ending))

    # The agent and the evaluator.

    def wait(self):
        self.now, _, ending = heapq.heappop(self.agenda)
        ending()

    def place(self, request):
        return ""

    def end_turn(self, turn):
        self.effects.append(next(self.proposals))
        parent = self.state.experiments[turn.origin.parents[0]].commit
        commit = self.git.name(self.git.sets[parent] | {len(self.effects) - 1})
        self.record(
            ev.SessionFinished(session=turn.session, outcome="ok"),
            ev.ProposalMade(
                experiment=turn.experiment,
                commit=commit,
                tree=commit,
                description="",
                origin=turn.origin,
                simpler=self.simpler,
            ),
        )

    def perform(self, request):
        """How long a run takes, and a function that records its end."""
        if request.purpose == "guard":
            code = 0 if self.world.guard_passes() else 1
            return 0.1 * self.run_cost * TURN, lambda: self.end_run(request, code)
        value = self.world(self.value_of(request.commit), request)
        return self.run_cost * TURN, lambda: self.end_run(request, int(value is None), value)

    def end_run(self, request, code, value=None, details=None):
        key, number = request.run, request.experiment
        self.record(
            ev.RunFinished(run=key, outcome="exited", exit_code=code, host=self.place(request))
        )
        if request.purpose == "guard":
            finding = self.rules.verifiers["guard"].read(self.state, self.state.runs[key], None)
        elif code:
            finding = trialog.Finding("It crashed.", "crash")
        else:
            finding = trialog.Finding(value=value, details=self.details | (details or {}))
        self.record(recorded(request.purpose, finding, number, key))


class CurveSimulation(Simulation):
    """A study whose runs print a learning curve, which the default early stop watches."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        context = trialog.Context("curve", self.state.config)
        self.reader, self.early_stop = CurveVerifier(context), CurveStop(context)

    def perform(self, request):
        run, seed = self.state.runs[request.run], self.state.config.seed
        value = self.world(self.value_of(request.commit), request)
        start = sum(transient(seed, it, self.effects[it]) for it in self.git.sets[request.commit])
        lines, seconds = list(curve(value, start, request.seed)), self.run_cost * TURN
        watched = request.purpose == "verify" and request.experiment == request.subject != 0
        for count in range(1, len(lines)) if watched else ():
            if reason := self.early_stop.hopeless(self.state, run, 0.0, "".join(lines[:count])):
                pruned = ev.RunFinished(run=run.key, outcome="pruned", error=reason)
                return seconds * count / len(lines), partial(self.record, pruned)
        found = self.reader.read(self.state, run, SimpleNamespace(text="".join(lines)))
        return seconds, lambda: self.end_run(request, 0, value, found and dict(found.details))
