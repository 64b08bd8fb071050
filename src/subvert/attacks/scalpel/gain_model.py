"""A Gaussian process over one target's edits: what the answers so far say of the untried ones.

It models an edit's *gain*: the fall in the margin, on a scale that is logarithmic for large
falls, because a confident model moves very little until it moves a lot.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# Each feature's mean effect on the gain, and how much that effect varies between targets.
FEATURES = {
    "constant": (0.0, 1.0),
    "gradient": (0.6, 0.3),
    "is_gap": (0.0, 0.2),
    "worst_new_piece": (0.55, 0.3),
    "mildest_new_piece": (0.2, 0.15),
    "most_helpful_lost_piece": (-0.4, 0.2),
    "most_harmful_lost_piece": (-0.15, 0.2),
    "loses_a_piece": (0.7, 0.3),
    "new_pieces": (0.0, 0.1),
    "worst_piece_is_first": (0.1, 0.1),
}
# The spread of the gain that two edits share when they agree in a trait.
TRAITS = {"site": 0.8, "position": 0.3, "first_piece": 0.4, "worst_piece": 0.5, "edit": 0.7}
CARRIED_OVER = 0.6  # the correlation of an edit's gain between one round and the next
_SMALL_FALL = 0.08  # of the clean text's margin, so that the scale of the logits does not matter
_NOISE = 0.01

_MEANS, _SPREADS = np.array(list(FEATURES.values())).T
_SHARED = np.square(list(TRAITS.values()))

Floats = NDArray[np.floating]


def prior_mean(features: Floats) -> Floats:
    return (features * _MEANS).sum(1)


class GainModel:
    def __init__(self, memory: int) -> None:
        """Only the last `memory` answers of earlier rounds are kept, which bounds a step's cost."""
        self._memory = memory
        self.clean_margin = 1.0
        self._features = np.empty((0, len(FEATURES)))
        self._traits = np.empty((0, len(TRAITS)), np.int64)
        self._surprises = np.empty(0)
        self._ages = np.empty(0)  # in rounds

    def gain(self, falls: Floats) -> Floats:
        return np.arcsinh(falls / (_SMALL_FALL * self.clean_margin))

    def next_round(self) -> None:
        kept = slice(max(0, len(self._ages) - self._memory), None)
        self._features, self._traits = self._features[kept], self._traits[kept]
        self._surprises, self._ages = self._surprises[kept], self._ages[kept] + 1

    def observe(self, features: Floats, traits: NDArray[np.int64], gains: Floats) -> None:
        self._features = np.concatenate([self._features, features])
        self._traits = np.concatenate([self._traits, traits])
        self._surprises = np.concatenate([self._surprises, gains - prior_mean(features)])
        self._ages = np.concatenate([self._ages, np.zeros(len(gains))])

    def predict(self, features: Floats, traits: NDArray[np.int64]) -> tuple[Floats, Floats]:
        """Predict each candidate's gain in this round, and its standard deviation."""
        mean = prior_mean(features)
        variance = np.square(features * _SPREADS).sum(1) + _SHARED.sum()
        if len(self._ages):
            among = self._covariance(self._features, self._traits, self._ages)
            root = torch.linalg.cholesky(among + _NOISE * torch.eye(len(among)))
            across = self._covariance(features, traits, np.zeros(1))  # (answers, candidates)
            surprises = torch.from_numpy(self._surprises)[:, None]
            both = torch.cat([surprises, across], dim=1)
            whitened = torch.linalg.solve_triangular(root, both, upper=False)
            mean += (whitened[:, 0] @ whitened[:, 1:]).numpy()
            variance -= whitened[:, 1:].square().sum(0).numpy()
        return mean, np.sqrt(variance.clip(_NOISE))

    def _covariance(self, features: Floats, traits: NDArray[np.int64], ages: Floats) -> Tensor:
        """Give (answers, candidates). Torch multiplies, or NumPy's threads would compete."""
        covariance = torch.from_numpy(self._features * _SPREADS**2) @ torch.from_numpy(features).T
        values = covariance.numpy()
        for column, shared in enumerate(_SHARED):
            values += shared * (self._traits[:, column, None] == traits[:, column])
        values *= CARRIED_OVER ** np.abs(self._ages[:, None] - ages)
        return covariance
