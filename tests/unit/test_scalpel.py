import numpy as np
import pytest
import tiny
from heads import counting, likes_lovely
from hypothesis import given
from hypothesis import strategies as st

import subvert
from subvert.attacks.characters.neighbourhood import Neighbourhood
from subvert.attacks.characters.rules import Rules
from subvert.attacks.characters.sites import find_sites
from subvert.attacks.characters.variants import Expander
from subvert.attacks.scalpel import gain_model as belief
from subvert.attacks.scalpel.description import ScalpelSettings
from subvert.attacks.scalpel.draft import Draft
from subvert.attacks.scalpel.piece_table import PieceTable
from subvert.attacks.scalpel.rounds import Effort
from subvert.errors import InputError
from subvert.lexicon.defences import defence_of
from subvert.lexicon.edit_kinds import edit_kinds
from subvert.lexicon.tables import makes_real_word
from subvert.models.fast_loop.splices import NO_PIECE
from subvert.models.views.access import GradientView
from subvert.operations.opening import writing_for
from subvert.records import Edit, Span, Status, Target, Task
from subvert.settings.run import Budget
from subvert.text import apply_edits, edit_distance

STEPS = st.lists(st.tuples(st.integers(0, 30), st.booleans(), st.text("ab ", max_size=1)))


def successes(zoo, targets=None, **settings):
    prepared_attack = zoo.prepared_attack("scalpel", zoo.load("bert", "text"), "text", **settings)
    outcomes = list(prepared_attack.run(targets or zoo.targets("text", 12)))
    assert [o.reason for o in outcomes if o.status is Status.ERROR] == []
    found = [o for o in outcomes if o.status is Status.SUCCESS]
    assert found
    return found


@given(st.text("ab ", max_size=12), STEPS)
def test_a_drafts_edits_rebuild_its_text(text, steps):
    draft = Draft.of(text)
    for place, replaces, symbol in steps:
        start = place % (len(draft.text) + 1)
        draft = draft.after(Edit(start, min(start + replaces, len(draft.text)), symbol))
    assert apply_edits(text, draft.edits()) == draft.text
    assert draft.locate(Span(0, len(text))) == (0, len(draft.text))


def test_a_span_moves_with_the_edits_and_takes_in_those_at_its_ends():
    draft = Draft.of("to New York now")
    for edit in (Edit(11, 11, "s"), Edit(3, 4, "Z"), Edit(0, 1, "")):
        draft = draft.after(edit)
    assert draft.text[slice(*draft.locate(Span(3, 11)))] == "Zew Yorks"


@pytest.mark.parametrize("family", ["bert", "roberta", "albert", "xlnet"])
def test_a_site_alone_gives_the_pieces_that_the_whole_text_would(zoo, family):
    subwords, text = zoo.load(family, "text").subwords, "The soup is lovely."
    rules = Rules(ScalpelSettings(alphabet="ay-"), {}, keep_spaces=False)
    (whole,) = subwords.bare_ids([text])
    for site in find_sites(text, Span(0, len(text)), with_gaps=True):
        variants = Expander(subwords, rules, forbid_real_words=False).variants(text, site)
        assert len(np.unique(variants.pieces, axis=0)) == len(variants.pieces) > 0
        offset, old = site.span.start, variants.old_pieces.tolist()
        columns = (variants.starts, variants.ends, variants.symbols, variants.pieces)
        for start, end, code, pieces in zip(*columns, strict=True):
            edit = Edit(offset + start, offset + end, chr(code) if code else "")
            (edited,) = subwords.bare_ids([apply_edits(text, [edit])])
            assert sorted([*edited, *old]) == sorted([*whole, *pieces[pieces != NO_PIECE]])


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({"characters": "keyboard"}, {"keyboard", "deletion"}),
        ({"characters": "lookalike"}, {"lookalike"}),
        ({"interior_only": True}, {"interior"}),
    ],
)
def test_only_the_chosen_kind_of_edit_is_made(zoo, settings, kind):
    glyphs = zoo.quick_settings("cwba")["glyphs"]
    for outcome in successes(zoo, rounds=1, first_tries=40, lookalike_glyphs=glyphs, **settings):
        assert kind & set(outcome.edit_kinds), outcome.adversarial_text


def test_edits_come_from_the_alphabet(zoo):
    written = {c for o in successes(zoo, alphabet="qz") for e in o.edits for c in e.replacement}
    assert written and written <= set("qz")


def test_protected_words_stay_whole_through_many_rounds(zoo):
    targets = [Target(0, "The Soup is simply lovely today", "positive")]
    targets += [Target(1, "The Soup is simply awful today", "negative")]
    for outcome in successes(zoo, targets, protect_words=["soup"], protect_patterns="to.ay"):
        assert " Soup " in outcome.adversarial_text
        assert outcome.adversarial_text.endswith(" today")
    prepared_attack = zoo.prepared_attack(
        "scalpel", zoo.load("bert", "text"), "text", protect_patterns=".+"
    )
    assert {(o.status, o.reason) for o in prepared_attack.run(targets)} == {
        (Status.SKIPPED, "nothing to edit")
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("numbers", ["$9.99", "3rd"]),
        ("names", ["Ada", "Lovelace"]),
        ("urls", ["www.example.org/a?b", "ada@example.org"]),
    ],
)
def test_named_protections(name, expected):
    text = "Pay Ada Lovelace $9.99 at www.example.org/a?b today. Then mail ada@example.org a 3rd."
    spans = Rules(ScalpelSettings(protect=name), {}, keep_spaces=False).protected_spans(text)
    assert [text[slice(*span)] for span in spans if span.start] == expected


@pytest.mark.exhaustive
def test_real_words_are_recorded_or_forbidden(zoo):
    assert makes_real_word("it is not good", "it is now good")
    assert makes_real_word("a notable film", "a not able film")
    assert not makes_real_word("it is not good", "it is nqt Good")
    wide = {"alphabet": "abcdefghijklmnopqrstuvwxyz ", "targets": zoo.targets("text", 30)}
    assert any(o.makes_real_word for o in successes(zoo, **wide))
    assert not any(o.makes_real_word for o in successes(zoo, forbid_real_words=True, **wide))


@pytest.mark.parametrize(
    ("edit", "kinds"),
    [
        (Edit(1, 2, "p"), ("interior", "keyboard", "substitution")),
        (Edit(1, 2, "0"), ("interior", "keyboard", "lookalike", "substitution")),
        (Edit(0, 1, "N"), ("case", "substitution")),
        (Edit(3, 4, ""), ("deletion", "space")),
        (Edit(3, 3, "t"), ("insertion", "keyboard")),
    ],
)
def test_kinds_of_edit(edit, kinds):
    assert edit_kinds("not so", [edit], {"o": "0"}) == kinds


def test_a_bad_pattern_is_refused_by_name():
    with pytest.raises(InputError, match="protect_patterns"):
        ScalpelSettings.resolve({"protect_patterns": "(a"}, Task.TEXT, "scalpel")


def test_piece_scores_are_the_models_own_and_are_computed_once(zoo, tmp_path, monkeypatch):
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path))
    model = zoo.load("bert", "text")
    pieces = np.array([model.subwords.vocabulary[word] for word in ("lovely", "awful", "lovely")])
    table = PieceTable(model)
    logits, _ = model.runtime.scheduler().run([table.logits(pieces), table.logits(pieces)])
    (encoding,) = model.subwords.encode(["awful"])
    assert np.allclose(logits[1], model.logits(model.pad([encoding.tokens]))[0, 0], atol=1e-5)
    assert table.save()[0] == 2
    again = PieceTable(model)
    assert np.array_equal(next(model.runtime.scheduler().run([again.logits(pieces)])), logits)
    assert again.save() == (0, 0.0)


def test_a_good_answer_raises_hopes_for_its_own_site_most_and_fades_with_the_rounds():
    features = np.zeros((3, len(belief.FEATURES)))
    traits = np.arange(3 * len(belief.TRAITS)).reshape(3, -1)
    traits[1, 0] = traits[0, 0]
    process = belief.GainModel(memory=5)
    process.observe(features[:1], traits[:1], np.array([2.0]))
    mean, spread = process.predict(features, traits)
    shared = np.square(list(belief.TRAITS.values()))
    assert mean == pytest.approx([2, 2 * shared[0] / shared.sum(), 0], rel=0.05)
    assert spread[0] < spread[1] < spread[2]
    process.next_round()
    assert process.predict(features, traits)[0] == pytest.approx(belief.CARRIED_OVER * mean)


def test_a_round_runs_longer_near_a_flip_but_within_its_cap():
    effort = Effort(tries=10, persistence=2, most=25, stop_on_flip=True, adapt=True)
    ends = [next(n for n in range(1, 99) if effort.is_enough(n, best, 8)) for best in (9, 4, 1, -1)]
    assert ends == [10, 20, 25, 1]


def test_an_edit_budget_ends_the_search_after_that_many_rounds(zoo):
    model, budget = zoo.load("bert", "text"), Budget(max_edits=1)
    prepared_attack = zoo.prepared_attack(
        "scalpel", model, "text", budget=budget, first_tries=1, persistence=0, use_estimates=False
    )
    assert {o.cost.queries for o in prepared_attack.run(zoo.targets("text", 12))} <= {2, 3, 4}


def test_a_swap_is_one_round_and_two_edits(zoo):
    def spelt_right(texts):
        return [
            [0.1, 0.9] if "oup" not in t and sorted(t) == sorted("soup") else [0.9, 0.1]
            for t in texts
        ]

    def outcome(swaps, **caps):
        settings = {"scalpel": {"swaps": swaps, "rounds": 1, "alphabet": "x"}}
        audit = subvert.attack(
            spelt_right, ["soup"], settings=settings, check_meaning=False, **caps
        )
        return audit.outcomes.iloc[0]

    found = outcome(swaps=True)
    assert (found["edit_distance"], list(found["edit_kinds"])) == (2, ["swap"])
    assert outcome(swaps=False)["status"] == outcome(swaps=True, max_edits=1)["status"] == "failed"


@pytest.mark.parametrize("queries", [1, 2, 5])
def test_on_scores_alone_a_small_budget_goes_on_edits_of_content_words(queries):
    text, model = "It is what it is , and so is the lovely one", counting(likes_lovely)
    audit = subvert.attack(model, [text], max_queries=queries, check_meaning=False)
    assert list(audit.outcomes["attack"]) == ["scalpel"] and audit.success_rate.count == 1
    assert all(edit_distance(text, sent) <= 1 for batch in model.batches for sent in batch)


def test_on_scores_alone_the_one_word_that_matters_is_found_in_a_long_text():
    words = [f"word{number}" for number in range(900)]
    words[700] = "lovely"
    audit = subvert.attack(likes_lovely, [" ".join(words)], check_meaning=False)
    assert audit.outcomes[["edit_distance", "status"]].values.tolist() == [[1, "success"]]
    assert audit.outcomes["queries"].item() < 100


@pytest.mark.parametrize(
    ("family", "options", "caveat"),
    [
        ("bert", {}, None),
        ("xlnet", {}, "for this xlnet"),
        ("bert", {"defence": "unicode"}, None),
    ],
)
def test_estimates_are_counted_apart_or_their_lack_is_named(zoo, family, options, caveat):
    rows = [(e.text, e.label) for e in tiny.examples("text", 3)]
    settings = {"scalpel": zoo.quick_settings("scalpel")}
    model = zoo.trained(family, "text")
    audit = subvert.attack(model, rows, settings=settings, check_meaning=False, **options)
    named = [text for text in audit.summary["caveats"] if "no local estimates" in text]
    assert [caveat in text for text in named] == [True] * bool(caveat)
    assert list(audit.outcomes["partial_passes"] > 0) == [not caveat] * 3
    figures = {key: cell.numbers[""] for key, cell in audit.runs[0].cells.items()}
    assert figures["work"] == pytest.approx(figures["victim_passes"] + figures["partial_passes"])


@pytest.mark.parametrize("family", ["bert", pytest.param("roberta", marks=pytest.mark.exhaustive)])
def test_behind_the_front_end_an_edit_is_estimated_by_the_pieces_of_its_reading(zoo, family):
    model, text = zoo.load(family, "text"), "(( The fiml, was   lovley"
    model.defence = defence_of(["vocabulary"], (), None, writing_for(model.subwords))
    goal = model.goal(Target(0, text, model.labels[0]))
    expander = Expander(model.splitter, Rules(ScalpelSettings(alphabet="ae"), {}, False), False)
    edits = Neighbourhood(text, encoding := model.as_read(goal, text))
    site = find_sites(text, Span(0, len(text)), False)[-1]
    variants = expander.variants(text, site)
    edits.add([(site, variants, np.arange(len(variants.starts)))])
    ids = encoding.tokens.ids
    for row, (start, end, new) in enumerate(zip(*edits.splices, strict=True)):
        (read,) = model.questions(goal, [edits.text(row)])
        assert [*ids[:start], *new[new != NO_PIECE], *ids[end:]] == list(read.tokens.ids)
    assert 1 < len(edits) < 10


def test_behind_the_front_end_texts_with_no_known_word_are_searched(zoo):
    texts = ["?! ...", "lovelyxx qqzx", "a", "l o v e l y film", "lov ely \u202e[MASK]"]
    options = {"defence": "vocabulary", "check_meaning": False, "max_edits": 1, "verify": "exact"}
    options["settings"] = {"scalpel": zoo.quick_settings("scalpel")}
    outcomes = subvert.attack(zoo.trained("bert", "text"), texts, **options).outcomes
    assert ((outcomes["status"] == "success") | (outcomes["verified"] == "exact")).all()


def test_an_estimate_alone_makes_no_success_and_no_survivor(zoo, monkeypatch):
    def all_flips(self, trace, splices, neighbours=0):
        yield from ()
        return np.full(len(splices.starts), -9.0)

    monkeypatch.setattr(GradientView, "estimates", all_flips)
    victim = zoo.load("bert", "text")
    for outcome in zoo.prepared_attack("scalpel", victim, "text").run(zoo.targets("text", 6)):
        assert 0 < outcome.edited_texts <= outcome.cost.queries
        (said,) = victim.predictions(
            [outcome.target], [outcome.adversarial_text or outcome.target.text]
        )
        assert (said != outcome.target.label) == (outcome.status is Status.SUCCESS)
