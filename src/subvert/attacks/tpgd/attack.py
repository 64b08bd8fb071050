"""Algorithm 1: climb on the proxy, decode, and ask the victim about what passes the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal, Toolbox
from subvert.attacks.pruning import prune
from subvert.attacks.tpgd import pilot
from subvert.attacks.tpgd.climber import Climb, Climber
from subvert.attacks.tpgd.gate import SimilarityMeter, group_by_word, has_antonym
from subvert.batching import Search
from subvert.cache import read_cached
from subvert.errors import InputError
from subvert.goals import goal_for
from subvert.identity.computed import computed_path
from subvert.identity.named import by_content
from subvert.models.classifier import Classifier
from subvert.models.encoders import load_encoder
from subvert.models.lineage import base_model_of
from subvert.models.masked_lm import load_head, masked_lm_name
from subvert.models.views import BudgetSpent, LabelView
from subvert.records import Access, Edit, Target
from subvert.settings.encoders import USE_TITLE, is_use
from subvert.settings.tpgd import TpgdSettings
from subvert.text import apply_edits


@dataclass
class _Progress:
    meter: SimilarityMeter
    asked: set[str] = field(default_factory=set)
    best: Proposal = None
    best_similarity: float = -2.0


def run_pilot(
    proxy: Classifier, settings: TpgdSettings, targets: Sequence[Target]
) -> dict[int, float]:
    """The pilot run by itself, as the workflow does it on training rows."""
    head = load_head(proxy, masked_lm_name(proxy, settings.masked_lm))
    encoder = load_encoder(settings.encoder, proxy.runtime)
    return pilot.measure_layers(proxy, Climber(proxy, head, settings), encoder, targets)


class Tpgd(Attack[LabelView]):
    def __init__(self, settings: TpgdSettings, toolbox: Toolbox) -> None:
        self._settings = settings
        self._proxy = proxy = toolbox.require_proxy()
        depth = proxy.network.config.num_hidden_layers
        if settings.layer is not None and settings.layer > depth:
            raise InputError(f"tpgd.layer is {settings.layer}, and the proxy has {depth} layers.")
        masked_lm = masked_lm_name(proxy, settings.masked_lm)
        if proxy.threshold is not None:
            raise InputError("tpgd needs a proxy that picks one of its outputs. Use scalpel.")
        self._climber = Climber(proxy, load_head(proxy, masked_lm), settings)
        self._encoder = load_encoder(settings.encoder, proxy.runtime)
        if not is_use(settings.encoder):
            toolbox.stand_in(settings.encoder, USE_TITLE)
        if not (settings.masked_lm or base_model_of(proxy.name)):
            toolbox.stand_in(masked_lm, "the proxy's base model, which its files do not name")
        self._layer = settings.layer or self._pilot_layer(masked_lm, toolbox)
        toolbox.notes.update(layer=self._layer, masked_lm=masked_lm)

    @classmethod
    def access(cls, has_proxy: bool) -> Access:
        return Access.LABELS

    def search(self, case: Case[LabelView]) -> Search[Proposal]:
        settings, climber = self._settings, self._climber
        (encoding,) = self._proxy.encode(goal_for(case.target, self._proxy.labels), [case.text])
        layout = climber.decoder.layout(case.text, encoding)
        if not layout.editable:
            raise NothingToEdit
        label = self._proxy.labels.index(case.target.label or "")
        progress = _Progress(SimilarityMeter(self._encoder, case.text), asked={case.text})
        try:
            for _ in range(settings.restarts):
                climb: Climb | None = climber.start(layout, label, self._layer, case.rng)
                while climb is not None:
                    climb, decoded = yield from climber.advance(climb)
                    lowest = yield from self._try_candidates(case, progress, decoded)
                    if progress.best_similarity >= settings.stop_similarity:
                        return progress.best
                    if lowest < settings.restart_similarity:
                        break
        except BudgetSpent:
            if progress.best is None:
                raise
        return progress.best

    def _try_candidates(
        self, case: Case[LabelView], progress: _Progress, candidates: Sequence[list[Edit]]
    ) -> Search[float]:
        """Record any success that beats the best so far. Returns the lowest similarity."""
        texts = [apply_edits(case.text, edits) for edits in candidates]
        similarities = yield from progress.meter.measure(texts)

        def passes_gate(edits: list[Edit]) -> Search[bool]:
            if self._settings.antonym_filter and has_antonym(case.text, edits):
                return False
            (similarity,) = yield from progress.meter.measure([apply_edits(case.text, edits)])
            floor = self._settings.min_similarity
            return similarity >= floor and similarity > progress.best_similarity

        for text, edits in zip(texts, candidates, strict=True):
            if text in progress.asked or not (yield from passes_gate(edits)):
                continue
            progress.asked.add(text)
            if not (yield from case.victim.fooling([text])):
                continue
            if self._settings.prune:
                groups = group_by_word(case.text, edits)
                edits = yield from prune(case.victim, case.text, groups, passes_gate)
            progress.best = edits
            (progress.best_similarity,) = yield from progress.meter.measure(
                [apply_edits(case.text, edits)]
            )
            if progress.best_similarity >= self._settings.stop_similarity:
                break
        return min(similarities, default=1.0)

    def _pilot_layer(self, masked_lm: str, toolbox: Toolbox) -> int:
        settings, proxy = self._settings, self._proxy
        with toolbox.one_off("the pilot run"):
            path = toolbox.prepared.get("pilot")
            if path is None:
                chosen = by_content(settings.for_pilot() | {"masked_lm": masked_lm})
                key = (proxy.fingerprint, str(proxy.runtime.dtype), proxy.runtime.device.type)
                path = computed_path(pilot.KIND, __name__, *key, chosen).with_suffix(".parquet")
                if read_cached(path, pilot.KIND) is None:
                    targets = pilot.bundled_targets(settings.pilot_rows)
                    measured = pilot.measure_layers(proxy, self._climber, self._encoder, targets)
                    pilot.write_pilot(path, measured)
        similarities = toolbox.notes["pilot_similarity"] = pilot.read_pilot(path)
        return pilot.choose_layer(similarities, settings.pilot_similarity)
