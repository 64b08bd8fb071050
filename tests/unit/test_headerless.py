"""Files with no header, columns by position, pairs, null texts, and the advice of each error."""

import re
import shlex
from types import SimpleNamespace

import pandas as pd
import pytest
from openpyxl import Workbook
from saved import outcome, saved_run
from steps import prepared

from subvert import api
from subvert.errors import InputError
from subvert.operations.options import AttackOptions
from subvert.operations.source import Source
from subvert.records import Task
from subvert.tasks.catalogue import ONE_LABEL, TAGS
from subvert.tasks.reading import read_corpus

MODEL = SimpleNamespace(labels=("ham", "spam"), head=ONE_LABEL)
SMS = [
    ("ham", "See you at noon, by the gate"),
    ("spam", 'Win a "prize" now, call 0800'),
    ("ham", "Ok"),
    ("ham", "The bus is late again"),
]
TSV = "".join(f"{label}\t{text}\n" for label, text in SMS)
NEWS = (
    '"3","Oil prices climb again","Traders fear a cold winter, analysts say."\n'
    '"1","Talks end in Geneva","Envoys leave with no deal."\n'
    '"3","Bank cuts its rate","The move was widely expected."\n'
)
MRPC = (
    "\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\n"
    '1\t11\t12\t"It rained," she said.\tShe said that it rained.\n'
    "0\t13\t14\tThe shop is shut.\tThe shop sells bread.\n"
)


def read(tmp_path, content, name="data.csv", **flags):
    (tmp_path / name).write_bytes(content.encode())
    return Source(tmp_path / name, AttackOptions.parse(flags)).for_model(MODEL)


def refusal(tmp_path, content, name="data.csv", **flags):
    with pytest.raises(InputError) as caught:
        read(tmp_path, content, name, **flags)
    return str(caught.value)


def rows_of(corpus):
    return [(example.label, example.text) for example in corpus.examples]


def pair_flags_in(message):
    words = shlex.split(re.search(r"--premise-column .*?(?=;| and no)", message)[0])
    return {"premise_column": words[1], "hypothesis_column": words[3]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sms.tsv", TSV),
        ("sms.csv", TSV),
        ("sms.tsv", f"Messages in May\t\n\t\n{TSV}"),
        ("SMSSpamCollection", TSV),
        ("sms.txt", "".join(f"{text}\t{label}\r\n" for label, text in SMS)),
        ("sms.csv", pd.DataFrame(SMS).to_csv(header=False, index=False)),
        ("sms.csv", pd.DataFrame(SMS).to_csv(header=False, sep=";")),
    ],
)
def test_a_file_with_no_header_keeps_its_first_row_and_says_what_was_guessed(
    tmp_path, name, content
):
    corpus = read(tmp_path, content, name)
    assert rows_of(corpus) == SMS
    assert re.search("taken for data.*for the label.*for the text", " ".join(corpus.caveats))


def test_a_sheet_with_no_header_keeps_its_first_row(tmp_path):
    book = Workbook()
    for row in SMS:
        book.active.append(row)
    book.save(tmp_path / "sms.xlsx")
    assert rows_of(read_corpus(str(tmp_path / "sms.xlsx"))) == SMS


def test_flags_settle_every_guess(tmp_path):
    corpus = read(tmp_path, TSV, "sms.tsv", header=False, label_column=1, text_column=2)
    assert (rows_of(corpus), corpus.caveats) == (SMS, ())
    assert corpus.columns == {"text": "column 2", "label": "column 1"}


@pytest.mark.parametrize("label", ["comment", "review", "text"])
def test_a_label_that_is_also_a_column_name_makes_no_header(tmp_path, label):
    rows = [(label if own == "ham" else own, text) for own, text in SMS]
    assert rows_of(read(tmp_path, TSV.replace("ham", label), "a.tsv")) == rows


def test_ag_news_offers_both_readings_and_a_position_is_never_taken_for_a_label(tmp_path):
    message = refusal(tmp_path, NEWS)
    assert pair_flags_in(message) == {"premise_column": "2", "hypothesis_column": "3"}
    corpus = read(tmp_path, NEWS, text_column=3, label_column=1)
    assert rows_of(corpus)[0] == ("3", "Traders fear a cold winter, analysts say.")
    assert len(corpus.examples) == 3
    assert "'column 2' may hold text too" in corpus.caveats[-1]


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (TSV, {"text_column": 1}, "Column 1 .* would be the text, and holds 'ham'"),
        (TSV, {"text_column": 0}, "position from 1 to 2"),
        (TSV, {"text_column": 2, "label_column": 2}, "both the text and the label"),
        (TSV, {"text_column": SMS[0][1], "label_column": "ham"}, "it has 'column 1', 'column 2'"),
        ("text\n" + TSV, {}, "sets off a word"),
        ("text\n" + TSV.replace("\t", ","), {}, "sets off a word"),
        ("text\n" + NEWS, {}, "sets off a word"),
        ("text,label\n" + NEWS, {}, "Line 2 .* 3 cells"),
        (TSV.replace("\t", ","), {}, "Line 3 .* 2 cells .* put quotes round"),
        ("ham See you soon\nspam Win a prize\nham On my way", {}, "start with a label"),
        ("Great!\nThe soup was cold\nWhat a view", {}, "--text-column 1;.* add --no-header"),
    ],
)
def test_no_label_is_attacked_as_text_and_no_first_row_is_lost(tmp_path, content, flags, message):
    assert re.search(message, refusal(tmp_path, content, **flags), re.DOTALL)


def test_a_first_row_that_is_left_out_on_a_guess_is_named(tmp_path):
    content = "Great!\nThe soup was cold\nWhat a view"
    assert "'Great!') was taken for its header" in read(tmp_path, content, text_column=1).caveats[0]
    assert len(read(tmp_path, content, header=False).examples) == 3


def test_lines_of_text_keep_their_commas(tmp_path):
    texts = ["Well, it was fine", "Slow, but kind", "Cold, dull and late"]
    corpus = read(tmp_path, "\n".join(texts), "lines.txt")
    assert rows_of(corpus) == [(None, text) for text in texts]


def test_the_numbers_that_pandas_gives_to_columns_stay_names(tmp_path):
    content = pd.DataFrame(SMS).to_csv(index=False)
    assert rows_of(read(tmp_path, content, label_column="0", text_column="1")) == SMS


@pytest.mark.parametrize("name", ["a.txt", "cooking.valid", "a.csv"])
@pytest.mark.parametrize("line", ["__label__{} {}\n", "__label__{}\t{}\r\n", "{1} __label__{0}\n"])
@pytest.mark.parametrize("header", ["", "text\n"])
def test_fasttext(tmp_path, name, line, header):
    corpus = read(tmp_path, header + "".join(line.format(*row) for row in SMS), name)
    assert (rows_of(corpus), corpus.caveats) == (SMS, ())


def test_a_fasttext_line_may_have_several_labels_or_none(tmp_path):
    corpus = read(tmp_path, "__label__a __label__b One\n__label__a Two\nThree\n", "a.txt")
    assert rows_of(corpus) == [("a|b", "One"), ("a", "Two"), (None, "Three")]


@pytest.mark.parametrize("rows", [SMS, [(n, text, label) for n, (label, text) in enumerate(SMS)]])
def test_tuples_in_another_order_are_refused(rows):
    with pytest.raises(InputError, match=r"column 2 holds sentences"):
        Source(rows, AttackOptions())


@pytest.mark.parametrize("flags", [{}, {"label_column": "Quality"}])
def test_the_error_for_mrpc_offers_flags_that_read_both_halves(tmp_path, flags):
    offered = pair_flags_in(refusal(tmp_path, MRPC, "dev.tsv", **flags))
    corpus = read(tmp_path, MRPC, "dev.tsv", label_column="Quality", **offered)
    first = corpus.examples[0]
    assert (corpus.task, first.label) == (Task.PAIR, "1")
    assert (first.context, first.text) == ('"It rained," she said.', "She said that it rained.")


@pytest.mark.parametrize(
    ("content", "flags", "other"),
    [
        (MRPC, {"text_column": "#1 String"}, "#2 String"),
        ("sentence1,sentence2,label\nRain,Sun,ham", {"text_column": "sentence1"}, "sentence2"),
        ("text,hypothesis,label\nRain,Sun,ham", {}, "hypothesis"),
        ("text,evidence,label\nIt rained,The road is wet,ham", {}, "evidence"),
    ],
)
def test_half_of_a_pair_is_never_read_in_silence(tmp_path, content, flags, other):
    (caveat,) = read(tmp_path, content, **flags).caveats
    assert f"{other!r} may hold text too" in caveat
    assert read(tmp_path, content, **pair_flags_in(caveat)).task is Task.PAIR


def test_a_usual_file_has_no_caveat(tmp_path):
    content = 'id,author,date,text,label\n1,Clara Stone,"May 5, 2020",It was fine,ham'
    assert read(tmp_path, content).caveats == ()


@pytest.mark.parametrize(
    ("content", "caveat"),
    [
        ("Our survey\n\ntext,label\nIt was fine,ham", "title, and left out: 'Our survey'"),
        ("text,verdict\nIt was fine,ham", "'verdict' .* for the label by its values"),
        ("Kommentar,label\nsehr gut,ham", "'Kommentar' .* for the text by its values"),
        ("text,label\nFine,1\nDull,-1\nSo so,0", "label -1 .* none: 1"),
        ("text,label\nFine,ham\n,spam", "text is empty.*: 1"),
    ],
)
def test_a_guess_has_a_caveat(tmp_path, content, caveat):
    (said,) = read(tmp_path, content).caveats
    assert re.search(caveat, said)


def test_a_plain_sentence_that_is_cut_for_a_tagger_has_a_caveat():
    tagger = SimpleNamespace(labels=("O", "B-PER"), head=TAGS)
    corpus = Source(["Hello, Clara.", "Hello Clara"], AttackOptions()).for_model(tagger)
    assert corpus.examples[0].tokens == ("Hello", ",", "Clara", ".")
    assert re.search("cut into tokens .*: 1", corpus.caveats[0])


@pytest.mark.parametrize("form", ["memory", "a.parquet", "a.jsonl"])
def test_a_null_text_is_no_row_and_an_empty_one_is(tmp_path, form):
    frame = pd.DataFrame({"text": ["Fine", None, "", "Dull"], "label": "ham"})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    corpus = Source(frame if form == "memory" else tmp_path / form, AttackOptions()).for_model(
        MODEL
    )
    assert [(e.row, e.text) for e in corpus.examples] == [(0, "Fine"), (2, ""), (3, "Dull")]
    assert "no value in 'text': 1." in corpus.caveats[0]


def test_the_workflow_keeps_positions_past_a_null_text(tmp_path):
    frame = pd.DataFrame({"premise": [None, "It rains"], "hypothesis": "Wet", "label": "yes"})
    frame.to_parquet(tmp_path / "a.parquet")
    prepared({"task": "pair", "test": str(tmp_path / "a.parquet")}, "test", tmp_path / "b.parquet")
    (example,) = read_corpus(str(tmp_path / "b.parquet")).examples
    assert (example.row, example.context) == (1, "It rains")


def test_train_takes_an_audits_outcomes_only_if_their_column_is_named(subvert, tmp_path):
    made = [outcome(0, "A fine film", "A fin3 film"), outcome(1, "A dull film", None)]
    outcomes = saved_run(tmp_path, "x", made)["outcomes"]
    command = ("train", tmp_path / "absent", outcomes, "--out", tmp_path / "model")
    said = subvert(*command)[2]
    assert "subvert export" in said and "Columns" not in said
    said = subvert(*command, "--text-column", "adversarial_text")[2]
    assert "(1 rows)\nColumns: text = adversarial_text, label = label" in said


def test_questions_are_a_header_if_the_user_names_one(tmp_path):
    content = "How was your stay,What could be better\nIt was fine,The bed was hard"
    corpus = read(tmp_path, content, text_column="How was your stay")
    assert rows_of(corpus) == [(None, "It was fine")]
    assert "taken for its header" in corpus.caveats[0]


def test_tuples_may_hold_short_texts_and_two_texts_get_a_caveat():
    short = Source([("meh", "not spam")], AttackOptions()).for_model(MODEL)
    assert (rows_of(short), short.caveats) == ([("not spam", "meh")], ())
    pairs = Source([("It rained all day", "The road is wet")], AttackOptions()).for_model(MODEL)
    assert "If it expects pairs" in pairs.caveats[0]


def test_an_audit_keeps_the_caveats_and_the_positions_of_its_rows():
    def by_word(texts):
        return ["spam" if "prize" in text else "ham" for text in texts]

    rows = [(None, "ham"), ("Win a prize", "spam"), ("See you soon", "ham")]
    audit = api.attack(by_word, rows, check_meaning=False, max_queries=5, quiet=True)
    assert sorted(audit.outcomes["row"]) == [1, 2]
    assert any("no value in 'text': 1." in caveat for caveat in audit.summary["caveats"])
