"""GBDA (Guo et al. 2021): fit the distribution, then try texts drawn from it on the victim."""

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal, Toolbox
from subvert.attacks.gbda.constraints import SoftConstraints
from subvert.attacks.gbda.description import GbdaDescription, GbdaSettings
from subvert.attacks.gbda.fitting import Fitter, Problem
from subvert.attacks.gbda.writing import editable_positions, written_edits
from subvert.models.inputs.subwords import NO_SPAN
from subvert.models.victims.classifier import Question
from subvert.models.views.access import LabelView
from subvert.scheduling.scheduler import Search
from subvert.text import apply_edits


class Gbda(GbdaDescription, Attack[LabelView]):
    def __init__(self, settings: GbdaSettings, toolbox: Toolbox) -> None:
        self._model = model = toolbox.proxy or toolbox.require_white_box()
        constraints = SoftConstraints(model, settings)
        if constraints.is_bridged:
            ours = f"{settings.language_model}, bridged to the model's pieces"
            toolbox.stand_in(ours, "a language model with the same vocabulary")
        if settings.idf_data is None:
            toolbox.stand_in("IDF weights of the bundled DBpedia sample", "the training set's")
        self._max_tokens = min(settings.max_tokens, constraints.window)
        draws = settings.transfer_draws if toolbox.proxy else settings.draws
        self._fitter = Fitter(model, constraints, settings, draws)

    def search(self, case: Case[LabelView]) -> Search[Proposal]:
        subwords, goal = self._model.subwords, self._model.goal(case.target)
        (encoding,) = self._model.encode(goal, [case.text])
        field = [p for p, span in enumerate(encoding.offsets) if span != NO_SPAN]
        field = field[: self._max_tokens]
        editable = editable_positions(subwords, case.text, encoding, field)
        if not editable:
            raise NothingToEdit
        question = Question.about(goal, case.text, encoding)
        problem = Problem(question, field, editable, seed=int(case.rng.integers(2**31)))
        (draws,) = yield from self._fitter.fit_and_draw([problem])
        asked = {case.text}
        for draw in draws:
            pieces = dict(zip(editable, draw.tolist(), strict=True))
            edits = written_edits(subwords, case.text, encoding, pieces)
            if (text := apply_edits(case.text, edits)) not in asked:
                asked.add(text)
                if (yield from case.victim.fooling([text])):
                    return edits
        return None
