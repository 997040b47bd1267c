"""The hidden state of a whole network's traffic: an FHHMM that a fit learns, as one chain of joint states."""

from typing import Annotated, TypeVar

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from planner.arrays import Floats, Longs
from planner.fields import Document, Number
from planner.regimes import slice_borders

STEP_S = 900
DISTRICTS, BANDS, FACTORS = 4, 5, (3, 2)
STATES = int(np.prod(FACTORS))
UNREAD = -1
MOST_SHIFT = 3.0

_Chance = Annotated[Number, Field(gt=0, le=1)]
_Item = TypeVar("_Item")
_ByState = Annotated[list[_Item], Field(min_length=STATES, max_length=STATES)]
_ByDistrict = Annotated[list[_Item], Field(min_length=DISTRICTS, max_length=DISTRICTS)]
_ByBand = Annotated[list[_Item], Field(min_length=BANDS, max_length=BANDS)]
_Borders = Annotated[list[Number], Field(min_length=BANDS - 1, max_length=BANDS - 1)]


class NetworkState(Document):
    """At each step, each district reads the band in which the mean excess of its readings lies."""

    borders: _Borders
    usual: _ByState[_Chance] = Field(description="Each state's chance in the long run.")
    moves: _ByState[_ByState[_Chance]]
    emissions: _ByDistrict[_ByBand[_ByState[_Chance]]]
    shifts: _ByState[Annotated[Number, Field(ge=-MOST_SHIFT, le=MOST_SHIFT)]] = Field(
        description="In each state, the mean of the normal traffic factor whose slices are the regimes."
    )

    def filtered(self, excess: Floats) -> Floats:
        """The belief at each step, given each district's mean excess up to it, or NaN."""
        bands, emissions, belief = (
            bands_of(excess, self.borders),
            np.array(self.emissions),
            np.array(self.usual),
        )
        chances = np.where(bands[..., None] == UNREAD, 1.0, emissions[np.arange(DISTRICTS), bands])
        beliefs, moves = chances.prod(axis=1).clip(1e-100), self._moves
        for row in beliefs:
            row *= belief @ moves
            row /= row.sum()
            belief = row
        return np.asarray(beliefs)

    def predicted(self, belief: Floats, steps: int) -> Floats:
        return np.asarray(belief @ np.linalg.matrix_power(self._moves, steps))

    def regimes(self, belief: Floats, usual: Floats) -> Floats:
        """The chances of the regimes that have these `usual` ones. The long run gives just those."""
        by_state = np.diff(ndtr(slice_borders(usual) - np.array(self.shifts)[:, None]))
        chances = usual * (belief @ by_state) / (self.usual @ by_state)
        return np.asarray(chances / chances.sum())

    @property
    def _moves(self) -> Floats:
        return np.asarray(self.moves / np.sum(self.moves, axis=1, keepdims=True))


def bands_of(excess: Floats, borders: list[float]) -> Longs:
    return np.where(np.isnan(excess), UNREAD, np.searchsorted(borders, excess))
