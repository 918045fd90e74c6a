"""Positions and distances on the Earth.

A network covers one city, so flat maps serve it. Traces may be anywhere, even across the date line,
so they are worked on as metres from the Earth's centre.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS = 6_371_009.0
KM_PER_DEGREE = 111.2

type Degrees = float | NDArray[np.float64] | pd.Series


def kilometres(lat: Degrees, lon: Degrees, to_lat: Degrees, to_lon: Degrees) -> NDArray:
    """The straight distance between points, on a plane that is true at their mean latitude."""
    east = np.subtract(to_lon, lon) * np.cos(np.radians(np.add(lat, to_lat) / 2))
    return KM_PER_DEGREE * np.hypot(np.subtract(to_lat, lat), east)


class FlatMap:
    """A map about a centre. A point is a complex number: so far east, and so far north.

    `per_degree` is the length of a degree of latitude, and so sets the unit.
    """

    def __init__(self, latitude: float, longitude: float, per_degree: float) -> None:
        self._latitude, self._longitude = latitude, longitude
        self._north, self._east = per_degree, per_degree * np.cos(np.radians(latitude))

    def points(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        east = (longitude - self._longitude) * self._east
        return east + 1j * (latitude - self._latitude) * self._north

    def degrees(self, points: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "latitude": self._latitude + points.imag / self._north,
            "longitude": self._longitude + points.real / self._east,
        }


def to_metres(latitude: ArrayLike, longitude: ArrayLike) -> np.ndarray:
    """A row of x, y and z for each position."""
    north, east = np.radians(np.asarray(latitude, float)), np.radians(np.asarray(longitude, float))
    parts = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    return EARTH_RADIUS * np.stack(parts, axis=-1)


def positions(table: pd.DataFrame) -> np.ndarray:
    """`to_metres` for a table's `latitude` and `longitude`."""
    return to_metres(table["latitude"], table["longitude"])


def to_degrees(xyz: np.ndarray) -> dict[str, np.ndarray]:
    x, y, z = xyz.T
    return {
        "latitude": np.degrees(np.arctan2(z, np.hypot(x, y))),
        "longitude": np.degrees(np.arctan2(y, x)),
    }


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Metres in a straight line, which is within 0.1% of the way over the ground up to 950 km."""
    apart = a - b
    return np.sqrt(np.einsum("...i,...i", apart, apart))


def mean_positions(xyz: np.ndarray, group: np.ndarray, weights: ArrayLike = 1.0) -> np.ndarray:
    """The centre of each group, where groups are numbered from 0 with none missing."""
    weights = np.broadcast_to(weights, len(group))
    totals = np.stack([np.bincount(group, axis * weights) for axis in xyz.T], axis=-1)
    return totals / np.bincount(group, weights)[:, None]
