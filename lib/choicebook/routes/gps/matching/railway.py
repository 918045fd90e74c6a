"""A network as the matcher sees it: pieces of track, and the best path between any two nodes.

Each stop at which trains call is two nodes: aboard the train, and on the platform.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from choicebook.errors import InputError
from choicebook.routes.geometry import to_metres
from choicebook.routes.network import Network

BOARDING_MINUTES = 5  # what a path is charged for each train, besides the wait for it
MOST_MINUTES = 200  # of such charges and all else, between two fixes
MOST_STOPS = 5000  # the table of paths takes 40 bytes for each pair of stops
# An edge's weight packs five sums into one exact float, so that a single search adds them all up.
# The first, the cost, outweighs the rest. Times are in ticks.
_TICKS_A_MINUTE, _BITS = 10, (11, 11, 11, 11, 6)
_SHIFTS = [sum(_BITS[place + 1 :]) for place in range(len(_BITS))]
_SEARCHES_AT_ONCE = 256


class Paths(NamedTuple):
    riding: np.ndarray  # minutes; infinite where there is no path
    surface: np.ndarray  # the part of the riding in which a phone could log
    waiting: np.ndarray
    changing: np.ndarray  # on foot between platforms
    boardings: np.ndarray


class Railway:
    def __init__(self, network: Network) -> None:
        self.network, stops = network, network.stops
        self.xyz = to_metres(stops.lat, stops.lon)
        self.stop_of = np.flatnonzero(stops.calls)
        self.first_platform, size = len(self.stop_of), 2 * len(self.stop_of)
        if self.first_platform > MOST_STOPS:
            raise InputError(
                f"{network.title} has {self.first_platform:,} stops, and the matcher takes "
                f"{MOST_STOPS:,}. Cut it down to the area of the traces."
            )
        self.pieces = self._pieces()
        self._graph = self._edges()
        self._searched = np.zeros(size, bool)
        # Rows are filled when first asked for, and take no memory until then.
        self._packed = np.empty((size, size), np.int64)
        self._before = np.empty((size, size), np.int16)

    def paths(self, start: np.ndarray, end: np.ndarray) -> Paths:
        """The best path between each of these pairs of nodes."""
        self._search(start)
        packed = self._packed[start, end]
        *ticks, boardings = (
            packed >> shift & (1 << bits) - 1 for shift, bits in zip(_SHIFTS, _BITS, strict=True)
        )
        cost, surface, waiting, changing = (each / _TICKS_A_MINUTE for each in ticks)
        riding = cost - waiting - changing - BOARDING_MINUTES * boardings
        return Paths(np.where(packed < 0, np.inf, riding), surface, waiting, changing, boardings)

    def nodes_between(self, start: int, end: int) -> list[int]:
        """The nodes of a path that `paths` has given, both ends included."""
        nodes = [end]
        while nodes[-1] != start:
            nodes.append(self._before.item(start, nodes[-1]))
        return nodes[::-1]

    def _search(self, starts: np.ndarray) -> None:
        new = np.unique(starts[~self._searched[starts]])
        for at in range(0, len(new), _SEARCHES_AT_ONCE):
            rows = new[at : at + _SEARCHES_AT_ONCE]
            packed, self._before[rows] = dijkstra(
                self._graph, indices=rows, return_predecessors=True, limit=_pack(MOST_MINUTES)
            )
            self._packed[rows] = np.where(np.isfinite(packed), packed, -1)
        self._searched[new] = True

    def _pieces(self) -> pd.DataFrame:
        """Each straight piece of each line, from row `stop` to the next.

        It lies on the hop of `minutes` between nodes `behind` and `ahead`, and covers the shares
        `begins` to `ends` of that time. A fast train's hop has a piece for each station passed.
        """
        stops = self.network.stops
        node = pd.Series(np.arange(self.first_platform), self.stop_of).reindex(stops.index)
        closes_loop = ~stops.calls & (stops.line != stops.line.shift(-1))
        node = node.mask(closes_loop, node.groupby(stops.line).transform("first"))
        known = pd.DataFrame({"node": node, "minutes": stops.minutes.where(node.notna())})
        behind, ahead = known.ffill(), known.bfill().shift(-1)
        minutes = ahead.minutes - behind.minutes
        pieces = pd.DataFrame(
            {
                "stop": stops.index,
                "behind": behind.node,
                "ahead": ahead.node,
                "minutes": minutes,
                "begins": (stops.minutes - behind.minutes) / minutes,
                "ends": (stops.minutes.shift(-1) - behind.minutes) / minutes,
                "surface": 1 - stops.underground.rolling(2).mean().shift(-1),
            }
        )
        pieces = pieces[stops.line == stops.line.shift(-1)].reset_index(drop=True)
        return pieces.astype({"behind": int, "ahead": int})

    def _edges(self) -> csr_array:
        pieces = self.pieces.assign(surface=lambda p: p.surface * p.minutes * (p.ends - p.begins))
        hops = pieces.groupby(["behind", "ahead"], as_index=False).agg(
            minutes=("minutes", "first"), surface=("surface", "sum")
        )
        aboard = np.arange(self.first_platform)
        platform = aboard + self.first_platform
        station = self.network.at_stop["station"][self.stop_of]
        off, on = np.nonzero((station[:, None] == station) & (aboard[:, None] != aboard))
        walks = self.network.walk_minutes(self.stop_of[off], self.stop_of[on])
        waits, rides = self.network.wait_minutes(self.stop_of), _pack(hops.minutes, hops.surface)
        edges = [
            (hops.behind, hops.ahead, rides),
            (hops.ahead, hops.behind, rides),
            (platform, aboard, _pack(waits + BOARDING_MINUTES, waiting=waits, boardings=1)),
            # A weight of zero would mean no edge, so alighting takes one tick.
            (aboard, platform, _pack(np.full(len(aboard), 1 / _TICKS_A_MINUTE))),
            (platform[off], platform[on], _pack(walks, changing=walks)),
        ]
        starts, ends, weights = map(np.concatenate, zip(*edges, strict=True))
        return csr_array((weights, (starts, ends)), shape=(2 * len(aboard),) * 2)


def _pack(
    cost: float | np.ndarray,
    surface: float | np.ndarray = 0,
    waiting: float | np.ndarray = 0,
    changing: float | np.ndarray = 0,
    boardings: int = 0,
) -> np.ndarray:
    ticks = [np.round(np.multiply(_TICKS_A_MINUTE, m)) for m in (cost, surface, waiting, changing)]
    return np.dot(2.0 ** np.array(_SHIFTS), np.broadcast_arrays(*ticks, boardings))
