"""Particle swarm optimisation over discrete choices of words.

A particle holds, for each position that has substitutes, 0 for the original word or n for the
nth substitute.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from subvert.attacks.base import Case
from subvert.attacks.pso.description import PsoSettings
from subvert.attacks.ties import LOG_TOLERANCE, first_highest, lowest
from subvert.attacks.words.wording import Wording
from subvert.models.views.access import ScoreView
from subvert.models.views.evidence import text_key
from subvert.scheduling.scheduler import Search

Particles = NDArray[np.int64]  # (particles, positions), or (positions,) for one

_MAX_VELOCITY = 3.0
# The inertia and the chance of moving towards a particle's own best fall from _HIGH to _LOW over
# the iterations. The chance of moving towards the global best rises from _LOW to _HIGH.
_HIGH, _LOW = 0.8, 0.2
_MUTATION_DECAY = 2.0
_UNSCORED = -1.0  # the fitness of a text that the budget does not permit


class _SearchOver(Exception):
    """Ends the search, with the wording that fooled the victim or with None."""

    def __init__(self, wording: Wording | None) -> None:
        self.wording = wording


class Swarm:
    """Searches the substitutes of one target's words."""

    def __init__(
        self,
        case: Case[ScoreView],
        wording: Wording,
        substitutes: Mapping[int, Sequence[str]],
        settings: PsoSettings,
    ) -> None:
        self._victim, self._rng, self._settings = case.victim, case.rng, settings
        self._original, self._choices = wording, list(substitutes.items())
        self._asked: set[bytes] = set()

    def run(self) -> Search[Wording | None]:
        """Run the swarm, and return the first wording that fools the victim, or None."""
        try:
            yield from self._iterate()
        except _SearchOver as over:
            return over.wording
        return None

    def _iterate(self) -> Search[None]:
        rng, count, iterations = self._rng, self._settings.particles, self._settings.iterations
        origin = np.zeros(len(self._choices), np.int64)
        (start,) = yield from self._fitness(origin[None])
        particles, fitness = yield from self._mutants(origin, start, count)
        velocities: NDArray[np.floating] = rng.uniform(-_MAX_VELOCITY, _MAX_VELOCITY, (count, 1))
        own_bests, own_fitness = particles.copy(), fitness.copy()
        for iteration in range(iterations):
            inertia = _HIGH - (_HIGH - _LOW) * iteration / iterations
            global_best = own_bests[first_highest(_log(own_fitness), LOG_TOLERANCE)]
            velocities = accelerate(velocities, particles, own_bests, global_best, inertia=inertia)
            for destination, chance in (
                (own_bests, inertia),
                (global_best, _HIGH + _LOW - inertia),
            ):
                moving = rng.random((count, 1)) < chance
                copied = rng.random(particles.shape) < expit(velocities)
                particles = np.where(moving & copied, destination, particles)
            fitness = yield from self._fitness(particles)
            changed = np.count_nonzero(particles, axis=1) / len(self._original.spans)
            for row in np.flatnonzero(rng.random(count) < 1 - _MUTATION_DECAY * changed):
                mutants, scores = yield from self._mutants(particles[row], fitness[row], 1)
                particles[row], fitness[row] = mutants[0], scores[0]
            better = _log(fitness) > _log(own_fitness) + LOG_TOLERANCE
            own_bests[better], own_fitness[better] = particles[better], fitness[better]

    def _mutants(
        self, particle: Particles, fitness: float, count: int
    ) -> Search[tuple[Particles, NDArray[np.floating]]]:
        """Draw `count` mutations of a particle, and return them with their fitness.

        A mutation gives one unchanged position its best substitute. The position is drawn in
        proportion to the fitness that this gains.
        """
        moves = [
            (position, choice + 1)
            for position, (_, words) in enumerate(self._choices)
            if not particle[position]
            for choice in range(len(words))
        ]
        if not moves:
            return np.tile(particle, (count, 1)), np.full(count, fitness)
        positions, choices = np.transpose(moves)
        neighbours = np.tile(particle, (len(moves), 1))
        neighbours[np.arange(len(moves)), positions] = choices
        scores = yield from self._fitness(neighbours)
        logs = _log(scores)
        by_position = np.split(np.arange(len(moves)), np.flatnonzero(np.diff(positions)) + 1)
        bests = np.array([rows[first_highest(logs[rows], LOG_TOLERANCE)] for rows in by_position])
        gains = np.where(logs[bests] > _log(fitness) + LOG_TOLERANCE, scores[bests] - fitness, 0)
        drawn = self._rng.choice(bests, count, p=gains / gains.sum() if gains.any() else None)
        return neighbours[drawn], scores[drawn]

    def _fitness(self, particles: Particles) -> Search[NDArray[np.floating]]:
        """Compute each particle's fitness, 1 - P(true label), as (particles,).

        Raises _SearchOver on a success, or once `max_texts` distinct texts have been scored.
        """
        wordings = [self._wording(particle) for particle in particles]
        scores = yield from self._victim.scores(wording.text for wording in wordings)
        if flips := [w for w in wordings if w.text in scores and scores[w.text].margin < 0]:
            fewest = min(len(w.swaps) for w in flips)
            shortest = (w for w in flips if len(w.swaps) == fewest)
            raise _SearchOver(lowest(shortest, lambda w: scores[w.text].log_odds))
        if self._settings.max_texts:
            self._asked.update(map(text_key, scores))
            if len(self._asked) >= self._settings.max_texts:
                raise _SearchOver(None)
        return np.array(
            [expit(-scores[w.text].log_odds) if w.text in scores else _UNSCORED for w in wordings]
        )

    def _wording(self, particle: Particles) -> Wording:
        pairs = ((self._choices[at], particle[at]) for at in np.flatnonzero(particle))
        swaps = {index: words[choice - 1] for (index, words), choice in pairs}
        return replace(self._original, swaps=swaps)


def _log(fitness: NDArray[np.floating] | float) -> NDArray[np.floating]:
    """Take logs so that ties depend on ratios, since a confident model's fitnesses are all tiny."""
    return np.log(np.maximum(fitness, 1e-300))


def accelerate(
    velocities: NDArray[np.floating],
    particles: Particles,
    own_bests: Particles,
    best: Particles,
    inertia: float,
) -> NDArray[np.floating]:
    """Update the velocities, (particles, positions).

    A position speeds up where it differs from the particle's own best and from the global `best`,
    and slows down where it matches them.
    """
    attraction = sum(
        np.where(particles == goal, -_MAX_VELOCITY, _MAX_VELOCITY) for goal in (own_bests, best)
    )
    return inertia * velocities + (1 - inertia) * attraction
