"""From a sequence of guesses to the legs of a route."""

from functools import cache
from itertools import groupby

import numpy as np

from choicebook.routes.gps.matching.candidates import Candidates
from choicebook.routes.gps.matching.railway import Railway
from choicebook.routes.gps.matching.steps import on_one_way
from choicebook.routes.network import Leg, Network, Route

TWIN_MINUTES = 0.75  # rides on one track that differ by less cannot be told apart


def twins(network: Network, leg: Leg) -> list[Leg]:
    """The legs that go the same way as this one in the same time, itself included."""
    minutes, tracks = network.ride_minutes(*leg), network.tracks_on(leg)
    return [
        rival
        for rival in network.direct_legs(*network.at_stop["station"][list(leg)])
        if abs(network.ride_minutes(*rival) - minutes) < TWIN_MINUTES
        and network.tracks_on(rival) == tracks
    ]


class LegReader:
    def __init__(self, railway: Railway) -> None:
        self.railway, self.network = railway, railway.network
        self.line, self.station = (self.network.at_stop[name] for name in ("line", "station"))
        self._twins = cache(self._timed_twins)

    def route(self, guesses: Candidates, story: np.ndarray) -> Route:
        a, b = story[:-1], story[1:]
        travels = ~on_one_way(guesses, a, b)
        starts, ends = guesses.exit[a[travels]].tolist(), guesses.entry[b[travels]].tolist()
        paths = map(self.railway.nodes_between, starts, ends, strict=True)
        nodes = [node for path in paths for node in path]
        legs: list[Leg] = []
        for aboard, run in groupby(nodes, lambda node: node < self.railway.first_platform):
            if aboard:
                board, alight = self.railway.stop_of[list(run)][[0, -1]].tolist()
                # Standing at a station and going on by the same line is a delay, not a transfer.
                if legs and self.line[legs[-1].alight] == self.line[board]:
                    board = legs.pop().board
                if self.station[board] != self.station[alight]:
                    legs.append(Leg(board, alight))
        return self._quickest(legs)

    def _quickest(self, legs: list[Leg]) -> Route:
        """Where a trace cannot tell lines apart, take those that the timetable makes quickest."""
        best: list[tuple[float, Route]] = [(0.0, ())]
        for leg in legs:
            best = [
                min(
                    (so_far + self._walk(route, twin) + own, (*route, twin))
                    for so_far, route in best
                )
                for twin, own in self._twins(leg)
            ]
        return min(best)[1]

    def _walk(self, route: Route, leg: Leg) -> float:
        return float(self.network.walk_minutes(route[-1].alight, leg.board)) if route else 0.0

    def _timed_twins(self, leg: Leg) -> list[tuple[Leg, float]]:
        wait, ride = self.network.wait_minutes, self.network.ride_minutes
        return [(twin, float(wait(twin.board) + ride(*twin))) for twin in twins(self.network, leg)]
