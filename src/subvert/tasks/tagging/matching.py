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

# For each BIOES prefix, the prefixes that may stand in for it if a model lacks it, best first.
_NEAREST_PLACES = {"S": "SBEI", "B": "BISE", "I": "IBSE", "E": "EIBS"}
_MAX_LISTED = 12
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
    # Find the output of each of the data's tags, and so what each output means.
    used, labels = corpus.used_labels(), tuple(labels)
    mapped, renamed = _split_mapping(used, labels, model, given or {})
    by_name = {tag: label for tag in used if (label := _find_name(tag, labels))} | mapped
    outputs = _by_order(corpus, used - mapped.keys(), labels, set(mapped.values())) | by_name
    data_tags = _data_tags({*used, *outputs}, labels)
    names = _output_names(labels, outputs, data_tags)
    meanings = read_tags(tuple(names.get(label, label) for label in labels))
    model_tags = {label: meanings[names.get(label, label)] for label in labels}
    unnamed = [x for x in labels if x not in names and model_tags[x].type and is_anonymous([x])]
    has_outside = any(tag.place == OUTSIDE for tag in model_tags.values())
    numbered = {outputs.get(tag) for tag in used - data_tags.keys()}
    if unnamed and (not used or not numbered.isdisjoint(unnamed)):
        raise _unnamed(model, unnamed)

    # Read the data's tags. One that does not say its place borrows the meaning of its output.
    borrowed = {
        tag: model_tags[label]
        for tag, label in outputs.items()
        if tag not in data_tags or (data_tags[tag].guessed and not model_tags[label].guessed)
    }
    reading = {tag: borrowed.get(tag) or data_tags.get(tag) or Tag("S", tag) for tag in used}
    named = {label: tag for label, tag in model_tags.items() if label not in unnamed}
    as_written = {tag: data_tags[tag] for tag in used & data_tags.keys() - borrowed.keys()}
    caveats = _bare_caveats(named | as_written)

    # Match the data's entity types to the model's, and deal with those that it lacks.
    known = {tag.type for tag in named.values()} - {""}
    data_types = {tag.type for tag in reading.values()}
    pairs = [(data_tags[t].type, model_tags[mapped[t]].type) for t in mapped if t not in borrowed]
    types = _model_types(data_types, known, [*renamed.items(), *pairs])
    if missing := data_types - types.keys():
        all_are_named = not unnamed and used <= data_tags.keys()
        is_raw = any(example.is_raw for example in corpus.examples[:1])
        if all_are_named and {UNTYPED} in (missing, known):
            caveats.append(
                f"Only one of {corpus.source} and {model} gives entities a type, so types are "
                "ignored: an entity holds if its span does."
            )
            types = {kind: types.get(kind, kind) and UNTYPED for kind in (*types, *missing)}
            names = {x: str(Tag(tag.place, tag.type and UNTYPED)) for x, tag in model_tags.items()}
        elif all_are_named and corpus.keeps_all_types:
            types |= {kind: kind for kind in missing}
        elif not unnamed and any(types.values()) and (may_lack_types or is_raw):
            caveats.append(_left_out_caveat(corpus, missing, model))
            types |= dict.fromkeys(missing, "")
        else:
            lost = missing if has_outside or not unnamed else {*missing, ""}
            unknown = sorted(tag for tag in used - outputs.keys() if reading[tag].type in lost)
            by_type = ", or map a type as in PER=PERSON. DATA_TAG=O leaves one out"
            raise UnknownLabels(
                f"{corpus.source} has labels that {model} does not know: {listing(unknown)}. The "
                f"model's labels are {listing(labels)}.\n"
                f"Add --map-label DATA_TAG=MODEL_LABEL for each{'' if unnamed else by_type}."
            )
    if unnamed and not has_outside:
        raise _unnamed(model, unnamed)
    if unnamed:
        caveats.append(
            f"No tag is given for {listing(unnamed)} of {model}. Each counts as a type of its own, "
            "which is wrong if it is part of another entity. Name it with --map-label TAG=LABEL."
        )

    rows = [replace(e, tags=_in_iob2([reading[t] for t in e.tags], types)) for e in corpus.examples]
    return LabelMatch(
        replace(corpus, examples=rows, caveats=(*corpus.caveats, *caveats)),
        {tag: outputs.get(tag) or types[reading[tag].type] or OUTSIDE for tag in sorted(used)},
        {label: name for label, name in names.items() if name != label},
        by_order=bool(outputs.keys() - by_name.keys()),
    )


def _left_out_caveat(corpus: Corpus, types: set[str], model: str) -> str:
    counts = Counter(entity.type for e in corpus.examples for entity in entities(e.tags))
    lacked = ", ".join(f"{kind} ({counts[kind]:,})" for kind in sorted(types)[:_MAX_LISTED])
    return (
        f"{sum(counts[kind] for kind in types):,} entities of {corpus.source} {LEFT_OUT}: "
        f"{lacked}. If {model} calls one otherwise, add --map-label DATA_TYPE=MODEL_TYPE."
    )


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
        rewritten = [spelling.get((OUTSIDE, ""), OUTSIDE)] * len(tags)
        for kind, start, end in entities(tags):
            rewritten[start:end] = [
                next(spelling[p, kind] for p in _NEAREST_PLACES[place] if (p, kind) in spelling)
                for place in places(end - start)
            ]
        return tuple(rewritten)

    return replace(corpus, examples=[replace(e, tags=written(e.tags)) for e in corpus.examples])


def _split_mapping(
    used: set[str], labels: tuple[str, ...], model: str, given: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Split the user's mapping into one from tags to labels, and one from types to types."""
    tag_to_label: dict[str, str] = {}
    renamed, types, data_types = {}, entity_types(labels), entity_types(sorted(used))
    for data_name, name in given.items():
        is_a_type = not _find_name(data_name, [*used]) and _find_name(data_name, data_types)
        if not _find_name(name, labels) and (kind := _find_name(name, types)):
            renamed[data_name] = kind
        elif is_a_type and name.upper() == OUTSIDE:
            renamed[data_name] = ""  # a whole type is left out
        else:
            alike = [tag for tag in used if tag.casefold() == data_name.casefold()]
            tag_to_label |= dict.fromkeys(alike or [data_name], model_label(name, labels, model))
    return tag_to_label, renamed


def _find_name(name: str, choices: Sequence[str]) -> str | None:
    """Find a name among the choices, in its own letter case or else in any."""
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


def _data_tags(tags: set[str], labels: tuple[str, ...]) -> dict[str, Tag]:
    """Read the place and type of each of the data's tags that is not a number.

    A few rows may lack an `O`, so it is added if the model has one.
    """
    numbers = {tag for tag in tags if is_anonymous([tag])}
    names = tuple(sorted(tags - numbers if len(numbers) > 1 else tags))
    if _find_name(OUTSIDE, labels) and all(tag.guessed for tag in read_tags(names).values()):
        names = (*names, OUTSIDE)
    return {name: t for name, t in read_tags(names).items() if not (name in numbers and t.type)}


def _output_names(
    labels: tuple[str, ...], outputs: Mapping[str, str], data_tags: Mapping[str, Tag]
) -> dict[str, str]:
    """Name each output whose label does not give its place after the tag that maps to it."""
    model_tags = read_tags(labels)
    names: dict[str, str] = {}
    tags = sorted(outputs.keys() & data_tags)
    for tag in sorted(tags, key=lambda tag: _WIDEST_FIRST.index(data_tags[tag].place)):
        label, bare = outputs[tag], data_tags[tag].guessed
        if model_tags[label].guessed and label != tag and (is_anonymous([label]) or not bare):
            names.setdefault(label, tag if bare and data_tags[tag].type else str(data_tags[tag]))
    return names


def _model_types(types: set[str], known: set[str], given: list[tuple[str, str]]) -> dict[str, str]:
    """Map each of the data's types to the model's, where it has one. "" stands for no entity."""
    mapped = {"": ""}
    for data_type, kind in given:
        if mapped.setdefault(data_type.casefold(), kind) != kind:
            both = listing(name or OUTSIDE for name in (mapped[data_type.casefold()], kind))
            raise InputError(f"--map-label reads {data_type or OUTSIDE!r} as two types: {both}.")
    matched = {
        data_type: mapped.get(data_type.casefold(), _find_name(data_type, sorted(known)))
        for data_type in types
    }
    return {data_type: kind for data_type, kind in matched.items() if kind is not None}


def _in_iob2(tags: Sequence[Tag], model_types: Mapping[str, str]) -> tuple[str, ...]:
    rewritten = [OUTSIDE] * len(tags)
    for data_type, start, end in entities_of(tags):
        if kind := model_types[data_type]:
            rewritten[start:end] = [f"B-{kind}", *[f"I-{kind}"] * (end - start - 1)]
    return tuple(rewritten)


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
