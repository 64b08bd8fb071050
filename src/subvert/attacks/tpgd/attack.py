"""Run T-PGD's Algorithm 1: ascend on the proxy, decode texts, and try them on the victim."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal, Toolbox
from subvert.attacks.pruning import prune
from subvert.attacks.tpgd import pilot
from subvert.attacks.tpgd.ascent import Ascent
from subvert.attacks.tpgd.description import PilotRun, TpgdDescription, TpgdSettings
from subvert.attacks.tpgd.filters import SimilarityMeter, group_by_word, has_antonym
from subvert.attacks.tpgd.head import load_head, masked_lm_name
from subvert.errors import InputError
from subvert.identity.code import computed_path
from subvert.identity.named import by_content
from subvert.models.checkpoints.lineage import base_model_of
from subvert.models.hardware.runtime import Runtime
from subvert.models.helper_models.encoders import load_encoder
from subvert.models.helper_models.names import USE_TITLE, is_use
from subvert.models.victims.classifier import Classifier
from subvert.models.views.access import BudgetSpent, LabelView
from subvert.records import Edit
from subvert.scheduling.scheduler import Search
from subvert.settings.run import Hardware
from subvert.storage.cache import read_cached
from subvert.tasks.catalogue import targets_of
from subvert.tasks.reading import read_corpus
from subvert.text import apply_edits

_MAX_PARALLEL_RESTARTS = 8


@dataclass
class _Progress:
    meter: SimilarityMeter
    asked: set[str] = field(default_factory=set)
    best: Proposal = None
    best_similarity: float = -2.0


def _group_sizes(restarts: int) -> Iterator[int]:
    """Yield how many restarts to run side by side, in growing groups.

    Otherwise the last batches of a long search would hold a single text.
    """
    done = 0
    while done < restarts:
        yield (count := min(1 + done // 2, _MAX_PARALLEL_RESTARTS, restarts - done))
        done += count


def write_pilot_run(work: PilotRun, out: Path, hardware: Hardware) -> None:
    """Do the pilot run alone and save it to `out`, as the workflow does on training rows."""
    settings, count = work.settings, work.settings.pilot_rows
    rows = read_corpus(work.rows).sample(count, seed=0) if work.rows else None
    targets = targets_of(rows) if rows else pilot.bundled_targets(count)
    proxy = Classifier.load(work.proxy, Runtime.choose(hardware))
    ascent = Ascent(proxy, load_head(proxy, masked_lm_name(proxy, settings.masked_lm)), settings)
    encoder = load_encoder(settings.encoder, proxy.runtime)
    pilot.write_pilot(out, pilot.measure_layers(proxy, ascent, encoder, targets))


class Tpgd(TpgdDescription, Attack[LabelView]):
    def __init__(self, settings: TpgdSettings, toolbox: Toolbox) -> None:
        self._settings = settings
        self._proxy = proxy = toolbox.require_proxy()
        depth = proxy.network.config.num_hidden_layers
        if settings.layer is not None and settings.layer > depth:
            raise InputError(f"tpgd.layer is {settings.layer}, and the proxy has {depth} layers.")
        masked_lm = masked_lm_name(proxy, settings.masked_lm)
        if proxy.head.gives_sets:
            raise InputError("tpgd cannot attack a set of labels. Add --positive, or use scalpel.")
        self._ascent = Ascent(proxy, load_head(proxy, masked_lm), settings)
        self._encoder = load_encoder(settings.encoder, proxy.runtime)
        if not is_use(settings.encoder):
            toolbox.stand_in(settings.encoder, USE_TITLE)
        if not (settings.masked_lm or base_model_of(proxy.name)):
            toolbox.stand_in(masked_lm, "the proxy's base model, which its files do not name")
        self._layer = settings.layer or self._pilot_layer(masked_lm, toolbox)
        toolbox.notes.update(layer=self._layer, masked_lm=masked_lm)

    def search(self, case: Case[LabelView]) -> Search[Proposal]:
        settings, ascent = self._settings, self._ascent
        (encoding,) = self._proxy.encode(self._proxy.goal(case.target), [case.text])
        layout = ascent.decoder.layout(case.text, encoding)
        if not layout.editable:
            raise NothingToEdit
        label = self._proxy.labels.index(case.target.label or "")
        progress = _Progress(SimilarityMeter(self._encoder, case.text), asked={case.text})
        try:
            for count in _group_sizes(settings.restarts):
                live = [ascent.start(layout, label, self._layer, case.rng) for _ in range(count)]
                while live:
                    advanced, live = (yield from ascent.advance(live)), []
                    texts = [
                        apply_edits(case.text, e) for each in advanced for e in each.candidates
                    ]
                    # Encode all the texts in one batch. Later look-ups then hit the cache.
                    yield from progress.meter.measure(texts)
                    for restart, decoded in advanced:
                        lowest = yield from self._try_candidates(case, progress, decoded)
                        if progress.best and progress.best_similarity >= settings.stop_similarity:
                            return progress.best
                        if restart and lowest >= settings.restart_similarity:
                            live.append(restart)
        except BudgetSpent:
            if progress.best is None:
                raise
        return progress.best

    def admits(self, case: Case[LabelView], text: str) -> bool:
        # Without that setting, every text that the search tried was already similar enough.
        if not self._settings.ask_below_minimum:
            return True
        meter = SimilarityMeter(self._encoder, case.text)
        ((similarity,),) = self._proxy.runtime.scheduler().run([meter.measure([text])])
        return similarity >= self._settings.min_similarity

    def _try_candidates(
        self, case: Case[LabelView], progress: _Progress, candidates: Sequence[list[Edit]]
    ) -> Search[float]:
        """Ask the victim about the candidates that pass the filters, and keep the best success.

        Returns the lowest similarity among all the candidates.
        """
        texts = [apply_edits(case.text, edits) for edits in candidates]
        similarities = yield from progress.meter.measure(texts)

        floor = self._settings.min_similarity

        def passes_filters(edits: list[Edit], least: float = floor) -> Search[bool]:
            if self._settings.antonym_filter and has_antonym(case.text, edits):
                return False
            (similarity,) = yield from progress.meter.measure([apply_edits(case.text, edits)])
            return similarity >= least and similarity > progress.best_similarity

        least_asked = -1.0 if self._settings.ask_below_minimum else floor
        for text, edits, similarity in zip(texts, candidates, similarities, strict=True):
            if text in progress.asked or not (yield from passes_filters(edits, least_asked)):
                continue
            progress.asked.add(text)
            if not (yield from case.victim.fooling([text])):
                continue
            if similarity < floor:  # This is no success, but later texts must beat its similarity.
                progress.best_similarity = similarity
                continue
            if self._settings.prune:
                groups = group_by_word(case.text, edits)
                edits = yield from prune(case.victim, case.text, groups, passes_filters)
            progress.best = edits
            (progress.best_similarity,) = yield from progress.meter.measure(
                [apply_edits(case.text, edits)]
            )
            if progress.best_similarity >= self._settings.stop_similarity:
                break
        return min(similarities, default=1.0)

    def _pilot_layer(self, masked_lm: str, toolbox: Toolbox) -> int:
        """Choose the layer to decode from. Do the pilot run first, unless it has been saved."""
        settings, proxy = self._settings, self._proxy
        with toolbox.one_off("the pilot run"):
            path = toolbox.prepared.get("pilot")
            if path is None:
                chosen = by_content(settings.for_pilot().changed(masked_lm=masked_lm))
                key = (proxy.fingerprint, str(proxy.runtime.dtype), proxy.runtime.device.type)
                path = computed_path(pilot.KIND, __name__, *key, chosen).with_suffix(".parquet")
                if read_cached(path, pilot.KIND) is None:
                    targets = pilot.bundled_targets(settings.pilot_rows)
                    measured = pilot.measure_layers(proxy, self._ascent, self._encoder, targets)
                    pilot.write_pilot(path, measured)
        similarities = toolbox.notes["pilot_similarity"] = pilot.read_pilot(path)
        return pilot.choose_layer(similarities, settings.pilot_similarity)
