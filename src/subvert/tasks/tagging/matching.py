"""Match the tags in data to a tagger's outputs. Spans come from the data, whatever its scheme."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from subvert.data.corpus import Corpus
from subvert.errors import InputError, listing
from subvert.tasks.classification import LabelMatch
from subvert.tasks.labels import UnknownLabels, is_anonymous, model_label
from subvert.tasks.tagging.tags import (
    OUTSIDE,
    UNTYPED,
    Tag,
    entities,
    entities_of,
    entity_types,
    places,
    read_tags,
)

_NEAREST_PLACES = {"S": "SBEI", "B": "BISE", "I": "IBSE", "E": "EIBS"}  # for a place, best first
_MOST_LISTED = 12
LEFT_OUT = "are left out, since the model lacks their types"
_WIDEST_FIRST = "OIBES"  # an output that is given for both B and I can only be an I


def match_tags(
    corpus: Corpus,
    labels: Sequence[str],
    model: str,
    given: Mapping[str, str] | None = None,
    may_lack_types: bool = False,
) -> LabelMatch:
    """Match the data's tags to the model's outputs, and rewrite the rows in IOB2.

    `given` is the user's mapping, from a tag to a label or from a type to a type. Entities of a
    type that the model lacks are refused, unless it `may_lack_types` or the rows are raw text.
    """
    used, labels = corpus.used_labels(), tuple(labels)
    told, renamed = _told(used, labels, model, given or {})
    spelt = {tag: label for tag in used if (label := _spelt(tag, labels))} | told
    outputs = _by_order(corpus, used - told.keys(), labels, set(told.values())) | spelt
    own = _own_meanings({*used, *outputs}, labels)
    names = _names(labels, outputs, own)
    meanings = read_tags(tuple(names.get(label, label) for label in labels))
    theirs = {label: meanings[names.get(label, label)] for label in labels}
    unnamed = [x for x in labels if x not in names and theirs[x].type and is_anonymous([x])]
    has_outside = any(tag.place == OUTSIDE for tag in theirs.values())
    numbered = {outputs.get(tag) for tag in used - own.keys()}
    if unnamed and (not used or not numbered.isdisjoint(unnamed)):
        raise _unnamed(model, unnamed)

    # A tag that does not say its place takes that of its output.
    taken = {
        tag: theirs[label]
        for tag, label in outputs.items()
        if tag not in own or (own[tag].guessed and not theirs[label].guessed)
    }
    reading = {tag: taken.get(tag) or own.get(tag) or Tag("S", tag) for tag in used}
    known = {tag.type for label, tag in theirs.items() if label not in unnamed} - {""}
    pairs = [(own[tag].type, theirs[label].type) for tag, label in told.items() if tag not in taken]
    kinds = _kinds({tag.type for tag in reading.values()}, known, [*renamed.items(), *pairs])
    named = {label: tag for label, tag in theirs.items() if label not in unnamed}
    caveats = _bare_caveats(named | {tag: own[tag] for tag in used & own.keys() - taken.keys()})
    missing = {tag.type for tag in reading.values()} - kinds.keys()
    if missing and not unnamed and used <= own.keys() and {UNTYPED} in (missing, known):
        caveats.append(
            f"Only one of {corpus.source} and {model} gives entities a type, so types are "
            "ignored: an entity holds if its span does."
        )
        kinds = {kind: kinds.get(kind, kind) and UNTYPED for kind in (*kinds, *missing)}
        names = {x: str(Tag(tag.place, tag.type and UNTYPED)) for x, tag in theirs.items()}
    elif missing and not unnamed and used <= own.keys() and corpus.keeps_all_types:
        kinds |= {kind: kind for kind in missing}
    elif missing and not unnamed and any(kinds.values()) and (may_lack_types or _is_raw(corpus)):
        counts = Counter(x.type for e in corpus.examples for x in entities(e.tags))
        lacked = ", ".join(f"{kind} ({counts[kind]:,})" for kind in sorted(missing)[:_MOST_LISTED])
        caveats.append(
            f"{sum(counts[kind] for kind in missing):,} entities of {corpus.source} {LEFT_OUT}: "
            f"{lacked}. If {model} calls one otherwise, add --map-label DATA_TYPE=MODEL_TYPE."
        )
        kinds |= dict.fromkeys(missing, "")
    elif missing:
        lost = missing if has_outside or not unnamed else {*missing, ""}
        unknown = sorted(tag for tag in used - outputs.keys() if reading[tag].type in lost)
        raise UnknownLabels(
            f"{corpus.source} has labels that {model} does not know: {listing(unknown)}. The "
            f"model's labels are {listing(labels)}.\nAdd --map-label DATA_TAG=MODEL_LABEL for each"
            + ("." if unnamed else ", or map a type as in PER=PERSON. DATA_TAG=O leaves one out.")
        )
    if unnamed and not has_outside:
        raise _unnamed(model, unnamed)
    if unnamed:
        caveats.append(
            f"No tag is given for {listing(unnamed)} of {model}. Each counts as a type of its own, "
            "which is wrong if it is part of another entity. Name it with --map-label TAG=LABEL."
        )
    examples = [
        replace(e, tags=_in_iob2([reading[tag] for tag in e.tags], kinds)) for e in corpus.examples
    ]
    return LabelMatch(
        replace(corpus, examples=examples, caveats=(*corpus.caveats, *caveats)),
        {tag: outputs.get(tag) or kinds[reading[tag].type] or OUTSIDE for tag in sorted(used)},
        {label: name for label, name in names.items() if name != label},
        bool(outputs.keys() - spelt.keys()),
    )


def _is_raw(corpus: Corpus) -> bool:
    return any(example.is_raw for example in corpus.examples[:1])


def proxy_tags(
    labels: Sequence[str], victim_tags: Sequence[str], names: Mapping[str, str]
) -> tuple[str, ...] | None:
    """Spell a proxy's tags with the victim's types. Returns None if their types differ."""
    labels = tuple(names.get(label, label) for label in labels)
    types = {kind.casefold(): kind for kind in entity_types(victim_tags)}
    if types.keys() != set(map(str.casefold, entity_types(labels))):
        return None
    tags = map(read_tags(labels).__getitem__, labels)
    return tuple(str(Tag(tag.place, types.get(tag.type.casefold(), ""))) for tag in tags)


def in_model_scheme(corpus: Corpus, labels: Sequence[str], model: str) -> Corpus:
    """Rewrite a matched corpus in the model's own scheme of tags, to train it further."""
    meanings = read_tags(tuple(labels))
    spelling = {meanings[label][:2]: label for label in reversed(labels)}
    if len(spelling) < len(labels) or (
        (OUTSIDE, "") not in spelling and OUTSIDE in corpus.used_labels()
    ):
        raise InputError(
            f"The tags of {corpus.source} do not say which output of {model} each token should "
            "get, so it cannot learn from them. Give tags of the model's own types."
        )

    def written(tags: Sequence[str]) -> tuple[str, ...]:
        found = [spelling.get((OUTSIDE, ""), OUTSIDE)] * len(tags)
        for kind, start, end in entities(tags):
            found[start:end] = [
                next(spelling[p, kind] for p in _NEAREST_PLACES[place] if (p, kind) in spelling)
                for place in places(end - start)
            ]
        return tuple(found)

    return replace(corpus, examples=[replace(e, tags=written(e.tags)) for e in corpus.examples])


def _told(
    used: set[str], labels: tuple[str, ...], model: str, given: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Split the user's mapping into one from tags to labels, and one from types to types."""
    told: dict[str, str] = {}
    renamed, types, own_types = {}, entity_types(labels), entity_types(sorted(used))
    for own, name in given.items():
        if not _spelt(name, labels) and (kind := _spelt(name, types)):
            renamed[own] = kind
        elif name.upper() == OUTSIDE and not _spelt(own, [*used]) and _spelt(own, own_types):
            renamed[own] = ""  # a whole type is left out
        else:
            alike = [tag for tag in used if tag.casefold() == own.casefold()]
            told |= dict.fromkeys(alike or [own], model_label(name, labels, model))
    return told, renamed


def _spelt(name: str, choices: Sequence[str]) -> str | None:
    alike = (choice for choice in choices if choice.casefold() == name.casefold())
    return name if name in choices else next(alike, None)


def _by_order(
    corpus: Corpus, rest: set[str], labels: tuple[str, ...], given: set[str]
) -> dict[str, str]:
    """Match tags that are numbers to outputs by index, or declared tags to nameless outputs."""
    declared = corpus.declared_labels
    if is_anonymous(labels) and len(declared) == len(labels) and not is_anonymous(declared):
        pairs = zip(declared, labels, strict=True)
        return {tag: label for tag, label in pairs if tag in rest or label not in given}
    if all(tag.isdecimal() for tag in rest):
        return {tag: labels[int(tag)] for tag in rest if int(tag) < len(labels)}
    return {}


def _own_meanings(tags: set[str], labels: tuple[str, ...]) -> dict[str, Tag]:
    """Read the place and type of each of the data's tags that is not a number.

    A few rows may lack an `O`, so it is added if the model has one.
    """
    numbers = {tag for tag in tags if is_anonymous([tag])}
    names = tuple(sorted(tags - numbers if len(numbers) > 1 else tags))
    if _spelt(OUTSIDE, labels) and all(tag.guessed for tag in read_tags(names).values()):
        names = (*names, OUTSIDE)
    return {name: t for name, t in read_tags(names).items() if not (name in numbers and t.type)}


def _names(
    labels: tuple[str, ...], outputs: Mapping[str, str], own: Mapping[str, Tag]
) -> dict[str, str]:
    """Name each output whose label does not give its place after the tag that maps to it."""
    theirs = read_tags(labels)
    names: dict[str, str] = {}
    for tag in sorted(outputs.keys() & own, key=lambda t: (_WIDEST_FIRST.index(own[t].place), t)):
        label, bare = outputs[tag], own[tag].guessed
        if theirs[label].guessed and label != tag and (is_anonymous([label]) or not bare):
            names.setdefault(label, tag if bare and own[tag].type else str(own[tag]))
    return names


def _kinds(types: set[str], known: set[str], given: list[tuple[str, str]]) -> dict[str, str]:
    """Map each of the data's types to the model's, where it has one. "" stands for no entity."""
    told = {"": ""}
    for own, kind in given:
        if told.setdefault(own.casefold(), kind) != kind:
            both = listing(name or OUTSIDE for name in (told[own.casefold()], kind))
            raise InputError(f"--map-label reads {own or OUTSIDE!r} as two types: {both}.")
    found = {own: told.get(own.casefold(), _spelt(own, sorted(known))) for own in types}
    return {own: kind for own, kind in found.items() if kind is not None}


def _in_iob2(tags: Sequence[Tag], kinds: Mapping[str, str]) -> tuple[str, ...]:
    found = [OUTSIDE] * len(tags)
    for own, start, end in entities_of(tags):
        if kind := kinds[own]:
            found[start:end] = [f"B-{kind}", *[f"I-{kind}"] * (end - start - 1)]
    return tuple(found)


def _bare_caveats(meanings: Mapping[str, Tag]) -> list[str]:
    readings = {
        "I": "With no B- or I- in {}, a run of one tag is read as one entity",
        "S": "With no B- or I- in {}, each token is read as an entity of its own",
        OUTSIDE: "The tag {} has no B- or I-, and no tag is O, so it is read as O",
    }
    return [
        f"{reading.format(listing(bare))}."
        for place, reading in readings.items()
        if (bare := sorted(n for n, tag in meanings.items() if tag.guessed and tag.place == place))
    ]


def _unnamed(model: str, labels: Sequence[str]) -> InputError:
    return InputError(
        f"Nothing says which tags {listing(labels)} of {model} stand for.\n"
        "Name each with --map-label TAG=LABEL, O included, as in --map-label B-PER=LABEL_1. In a "
        "workflow, give the tags in the model's order as the data set's label_names."
    )
