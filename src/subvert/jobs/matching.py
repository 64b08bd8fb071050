"""Put data and a loaded model in the same terms, and test any guess on the model's answers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from subvert.data.examples import Corpus
from subvert.data.labels import UnknownLabels, by_order_caveats, is_anonymous, with_model_labels
from subvert.data.mixups import Answers, best_fit, confirms, far_better_fit
from subvert.data.tagging import TagMatch, match_tags
from subvert.errors import InputError, first_line, listing
from subvert.goals import ALWAYS
from subvert.metrics.entity_f1 import pieces_and_outputs
from subvert.models.classifier import Classifier
from subvert.tags import OUTSIDE

_ROWS_ASKED = 200


def in_terms_of(model: Classifier, corpus: Corpus) -> Corpus:
    """For the workflow, which maps no labels by hand."""
    if model.is_tagger:
        return meet_tagger(model, corpus, {}).corpus
    return with_model_labels(corpus, model.labels, model.name)


def meet_tagger(
    tagger: Classifier, corpus: Corpus, given: Mapping[str, str], labelled: bool = True
) -> TagMatch:
    """Also names the tagger's outputs, where its labels do not say which tags they are."""
    labels = tagger.labels
    if not labelled:
        corpus = replace(corpus, examples=[replace(e, tags=()) for e in corpus.examples])
    try:
        match = match_tags(corpus, labels, tagger.name, given)
    except UnknownLabels as error:
        if given or not is_anonymous(labels) or len(corpus.used_labels()) > len(labels):
            raise
        fit = best_fit(_answers(tagger, corpus), labels)
        raise InputError(
            f"{first_line(error)}\nOf some tokens, {fit}\n"
            "Add those flags if that is the order in which the model was trained."
        ) from None
    if match.by_order:
        # Most tokens are O, and would hide that the entities' tags are mixed up.
        blank = {label for label in labels if match.names.get(label, label).upper() == OUTSIDE}
        everything = _answers(tagger, corpus)
        answers = [(t, said) for t, said in everything if not {match.mapping[t], said} <= blank]
        if far_better_fit(answers, labels, match.mapping) and not given:
            raise InputError(
                f"The tags seem mixed up. Of some tokens, {best_fit(everything, labels)}\n"
                f"Add those flags, or confirm {_pairs(match.mapping)} with the same flag. In a "
                "workflow, name numbered tags with the data set's label_names."
            )
        caveats = (*match.corpus.caveats, *order_caveats(answers, labels, match.mapping, given))
        match = replace(match, corpus=replace(match.corpus, caveats=caveats))
    tagger.name_tags(match.names)
    return match


def order_caveats(
    answers: Answers, labels: tuple[str, ...], mapping: Mapping[str, str], given: Iterable[str] = ()
) -> list[str]:
    """For labels that were matched by number or order, unless the answers bear that out."""
    caveats = by_order_caveats(mapping, given)
    return [] if caveats and confirms(answers, labels, mapping) else caveats


def _answers(tagger: Classifier, corpus: Corpus) -> Answers:
    """Some tokens' tags in the data, each with the model's label."""
    rows = corpus.sample(_ROWS_ASKED, 0).examples
    said = pieces_and_outputs(tagger, rows, [row.text for row in rows])
    return [
        (tag, tagger.labels[best[piece]])
        for row, (pieces, best) in zip(rows, said, strict=True)
        for tag, piece in zip(row.tags, pieces, strict=False)  # a row may have no tags
        if piece != ALWAYS
    ]


def _pairs(mapping: Mapping[str, str]) -> str:
    return listing(f"{own}={label}" for own, label in mapping.items())
