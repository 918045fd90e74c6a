"""`Network`: stations, the lines that join them, and what a ride or a transfer takes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from choicebook.errors import InputError, suggestion
from choicebook.routes.geometry import kilometres

ACCESS_MINUTES = 15.0  # from home to the platform and from the platform to work, together
PLATFORM_MINUTES = 1.0  # any change of train
GATE_MINUTES = 2.0  # more, to another concourse
WALKING_KMH = 4.8


class Leg(NamedTuple):
    """A ride on one line, between two rows of `Network.stops`."""

    board: int
    alight: int


Route = tuple[Leg, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Three tables, each indexed 0, 1, 2, …. An interchange is one station with many stops.

    - `stations`: a unique `name`, `lat`, `lon`, and `use` in passengers a day.
    - `lines`: `name`, `colour`, `loop`, the mean `wait` in minutes, `express`, and `local`, the
      line whose track an express uses (otherwise the line itself).
    - `stops`: each line's stations in order. `line`, `station`, `lat`, `lon`, `underground`,
      `concourse`, `calls` (false where trains pass through), and `km` and `minutes` from the
      line's start. A loop ends with a copy of its first stop, at which it does not call.
    """

    title: str
    stations: pd.DataFrame
    lines: pd.DataFrame
    stops: pd.DataFrame

    def __repr__(self) -> str:
        expresses = self.lines.express.sum()
        return (
            f"{self.title}: {len(self.stations):,} stations, {len(self.lines) - expresses} lines "
            f"and {expresses} express services"
        )

    @cached_property
    def at_stop(self) -> dict[str, NDArray]:
        """The columns of `stops` as arrays, which are far quicker to index."""
        return {str(name): column.to_numpy() for name, column in self.stops.items()}

    @cached_property
    def _station_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.stations.name)}

    @cached_property
    def _line_ends(self) -> NDArray[np.int64]:
        """(lines, 2): each line's first and last stop."""
        line, numbers = self.at_stop["line"], np.arange(len(self.lines))
        return np.column_stack([line.searchsorted(numbers), line.searchsorted(numbers + 1) - 1])

    @cached_property
    def _lap_minutes(self) -> NDArray[np.float64]:
        return np.where(self.lines.loop, self.at_stop["minutes"][self._line_ends[:, 1]], np.inf)

    def station(self, name: str) -> int:
        """A station's row in `stations`."""
        if name not in self._station_numbers:
            hint = suggestion(name, self._station_numbers)
            raise InputError(f"{self.title} has no station '{name}'. {hint}")
        return self._station_numbers[name]

    def leg(self, line: str, board: str, alight: str) -> Leg:
        """The ride on a line between two stations, all three by name."""
        numbers = np.flatnonzero(self.lines.name == line)
        if not len(numbers):
            raise InputError(
                f"{self.title} has no line '{line}'. {suggestion(line, self.lines.name)}"
            )
        origin, destination, line_of = (
            self.station(board),
            self.station(alight),
            self.at_stop["line"],
        )
        for name, station in ((board, origin), (alight, destination)):
            if not np.isin(line_of[self.stops_at(station)], numbers).any():
                raise InputError(f"The {line} does not call at {name}.")
        rides = (
            leg for leg in self.direct_legs(origin, destination) if line_of[leg.board] in numbers
        )
        return min(rides, key=lambda ride: float(self.ride_minutes(*ride)))

    def stops_at(self, station: int) -> NDArray[np.int64]:
        """The stops of a station at which trains call."""
        return np.flatnonzero(self.at_stop["calls"] & (self.at_stop["station"] == station))

    def direct_legs(self, origin: int, destination: int) -> list[Leg]:
        """Every ride between two stations that needs no change."""
        starts, ends, line = self.stops_at(origin), self.stops_at(destination), self.at_stop["line"]
        i, j = np.nonzero(line[starts][:, None] == line[ends])
        return list(map(Leg, starts[i].tolist(), ends[j].tolist(), strict=True))

    def ride_minutes(self, board: ArrayLike, alight: ArrayLike) -> NDArray[np.float64]:
        """Minutes on the train between stops of one line; on a loop, the shorter way round."""
        minutes = self.at_stop["minutes"]
        straight = np.abs(minutes[np.asarray(alight)] - minutes[np.asarray(board)])
        lap = self._lap_minutes[self.at_stop["line"][np.asarray(board)]]
        return np.minimum(straight, lap - straight)

    def wait_minutes(self, board: ArrayLike) -> NDArray[np.float64]:
        """The mean wait for a train at a stop."""
        return self.lines.wait.to_numpy()[self.at_stop["line"][np.asarray(board)]]

    def walk_minutes(self, alight: ArrayLike, board: ArrayLike) -> NDArray[np.float64]:
        """The walk between two stops of one station."""
        start, end = np.asarray(alight), np.asarray(board)
        lat, lon, concourse = (self.at_stop[name] for name in ("lat", "lon", "concourse"))
        walk = kilometres(lat[start], lon[start], lat[end], lon[end]) / (WALKING_KMH / 60)
        return PLATFORM_MINUTES + GATE_MINUTES * (concourse[start] != concourse[end]) + walk

    def stops_on(self, leg: Leg) -> list[int]:
        """The stops of a leg in the order ridden, those that it passes through included."""
        low, high = sorted(leg)
        line, minutes = self.at_stop["line"][low], self.at_stop["minutes"]
        if 2 * (minutes[high] - minutes[low]) > self._lap_minutes[line]:
            first, last = self._line_ends[line]
            stops = [*range(high, last), *range(first, low + 1)]
        else:
            stops = list(range(low, high + 1))
        return stops if stops[0] == leg.board else stops[::-1]

    def ride(self, leg: Leg) -> pd.DataFrame:
        """Those stops as rows of `stops`."""
        return self.stops.iloc[self.stops_on(leg)]

    @cached_property
    def tracks(self) -> pd.Series:
        """The length in km of each piece of track, by the two neighbouring stations that it joins.

        Lines that run between the same neighbours count as sharing the track.
        """
        same_line = np.diff(self.at_stop["line"]) == 0
        station = self.at_stop["station"]
        ends = np.sort([station[:-1], station[1:]], axis=0)[:, same_line]
        return pd.Series(np.diff(self.at_stop["km"])[same_line]).groupby(list(ends)).mean()

    @cached_property
    def _track_numbers(self) -> dict[tuple[int, int], int]:
        return {ends: number for number, ends in enumerate(self.tracks.index)}

    def tracks_on(self, leg: Leg) -> list[int]:
        """The positions in `tracks` of those that a leg rides."""
        stations = self.at_stop["station"][self.stops_on(leg)].tolist()
        return [self._track_numbers[min(hop), max(hop)] for hop in pairwise(stations)]
