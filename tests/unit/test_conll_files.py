"""The kinds of CoNLL file, and which of their columns are read."""

import pytest

from subvert.data.layout import Layout
from subvert.errors import InputError
from subvert.tasks.reading import read_corpus

CONLL_2003 = (
    "-DOCSTART- -X- -X- O\n\nPort NNP I-NP I-LOC\nAlder NNP I-NP I-LOC\nsleeps VBZ I-VP O\n"
)
UNIVERSAL_NER = (
    "# sent_id = 1\n# text = Port Alder sleeps\n1\tPort\tB-LOC\t-\tann\n2\tAlder\tI-LOC\t-\tann\n"
    "3\tsleeps\tO\t-\t-\n"
)
CONLL_U = """# newdoc
# text = Vive al 10 000
1\tVive\tvivir\tVERB\tv\t_\t0\troot\t_\t_
2-3\tal\t_\t_\t_\t_\t_\t_\t_\t_
2\ta\ta\tADP\ts\t_\t4\tcase\t_\t_
3\tel\tel\tDET\td\t_\t4\tdet\t_\t_
3.1\tvive\tvivir\tVERB\tv\t_\t_\t_\t1:conj\t_
4\t10 000\t10 000\tNUM\tz\t_\t1\tobl\t_\tSpaceAfter=No

"""
WORDS = "Vive|a|el|10 000"


def read(tmp_path, name, content, **columns):
    (tmp_path / name).write_bytes(content.encode())
    return read_corpus(str(tmp_path / name), layout=Layout(columns=columns))


def sentences(corpus):
    return [("|".join(example.tokens), " ".join(example.tags)) for example in corpus.examples]


@pytest.mark.parametrize("first", ["1 CD O", "0 CD O", "1 CD O\n2 CD O"])
def test_a_first_sentence_of_numbers_does_not_make_the_file_a_numbered_one(tmp_path, first):
    corpus = read(tmp_path, "a.conll", f"{first}\n\nPort NNP B-LOC\nAlder NNP I-LOC\n")
    assert corpus.examples[0].tokens == tuple(line[0] for line in first.split("\n"))
    assert corpus.examples[1].tokens == ("Port", "Alder")


@pytest.mark.parametrize(
    ("name", "content", "expected", "columns"),
    [
        ("eng.testb", CONLL_2003, "I-LOC I-LOC O", ("column 1", "column 4")),
        ("train", CONLL_2003, "I-LOC I-LOC O", ("column 1", "column 4")),
        ("en.iob2", UNIVERSAL_NER, "B-LOC I-LOC O", ("column 2", "column 3")),
        ("en.txt", UNIVERSAL_NER.replace("\t-\t-", ""), "B-LOC I-LOC O", ("column 2", "column 3")),
    ],
)
def test_a_choice_among_columns_is_named_until_the_user_makes_it(
    tmp_path, name, content, expected, columns
):
    corpus = read(tmp_path, name, content)
    assert sentences(corpus) == [("Port|Alder|sleeps", expected)]
    assert "the tokens from {} and the tags from {}".format(*columns) in corpus.caveats[0]
    told = read(tmp_path, name, content, tokens=columns[0][-1], tags=columns[1][-1])
    assert (told.examples, told.caveats) == (corpus.examples, ())


def test_other_tags_are_chosen_by_position(tmp_path):
    assert read(tmp_path, "eng.testb", CONLL_2003, tags=2).examples[0].tags == ("NNP", "NNP", "VBZ")


@pytest.mark.parametrize("name", ["es.conllu", "es.conll", "es.txt"])
def test_conll_u_gives_its_words_with_no_ranges_or_empty_nodes(tmp_path, name):
    corpus = read(tmp_path, name, CONLL_U * 2)
    assert sentences(corpus) == [(WORDS, "VERB ADP DET NUM")] * 2
    assert corpus.columns == {"tokens": "FORM", "tags": "UPOS"}
    assert "the tags from UPOS" in corpus.caveats[0]
    assert sentences(read(tmp_path, name, CONLL_U, tags="xpos")) == [(WORDS, "v s d z")]


def test_entities_in_conll_u_are_read_from_misc_or_from_a_declared_column(tmp_path):
    in_misc = CONLL_U.replace("SpaceAfter=No", "SpaceAfter=No|name=B-NUM")
    assert sentences(read(tmp_path, "a.conllu", in_misc)) == [(WORDS, "O O O B-NUM")]
    plus = "# global.columns = ID FORM NE UPOS\n1\tPort\tB-LOC\tPROPN\n2\tsleeps\tO\tVERB\n"
    assert read(tmp_path, "a.conllup", plus).columns == {"tokens": "FORM", "tags": "NE"}


@pytest.mark.parametrize("name", ["a.txt", "a.tsv", "a.dev"])
@pytest.mark.parametrize(
    "tags", ["S-PER O B-LOC E-LOC", "U-PER O B-LOC L-LOC", "B O B I", "PER O LOC LOC", "S O B E"]
)
def test_tags_of_every_scheme_show_a_conll_file(tmp_path, name, tags):
    pairs = zip(["Clara", "visits", "Port", "Alder"], tags.split(), strict=True)
    sentence = "".join(f"{token}\t{tag}\n" for token, tag in pairs)
    corpus = read(tmp_path, name, f"{sentence}\n{sentence}")
    assert (sentences(corpus), corpus.caveats) == ([("Clara|visits|Port|Alder", tags)] * 2, ())


def test_a_first_sentence_with_only_bare_types_is_no_title(tmp_path):
    corpus = read(tmp_path, "a.conll", "Clara PER\n\nShe O\nis O\nin O\nAlder LOC\n")
    assert sentences(corpus)[0] == ("Clara", "PER")


def test_a_hash_inside_a_sentence_is_a_token(tmp_path):
    corpus = read(tmp_path, "a.conll", "# a comment\nRoom NOUN\n# SYM\n4 NUM\n")
    assert sentences(corpus) == [("Room|#|4", "NOUN SYM NUM")]


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("Port B-LOC B-LOC\nAlder I-LOC O\n", {}, "--tags-column 2 or --tags-column 3"),
        ("1\tPort\tB-LOC\tO\n2\tAlder\tI-LOC\tO\n", {}, "--tags-column 3 or --tags-column 4"),
        ("1 Port B-LOC\n", {}, "the tokens, or their numbers"),
        ("1 Port B-LOC\n2 Alder I-LOC\n", {"tokens": 1}, "holds numbers.* --tokens-column 2"),
        ("Port B-LOC\nAlder I-LOC\n", {"tokens": 2}, "holds tags.* --tokens-column 1"),
        ("Port B-LOC\nAlder I-LOC\n", {"tags": 1}, "both the tokens and the tags"),
        ("Port B-LOC\nAlder I-LOC\n", {"tags": 3}, "position from 1 to 2"),
        ("1 in O\n2 New York B-LOC\n3 now O\n", {}, "Line 2 .* 4 fields"),
    ],
)
def test_columns_that_could_give_a_wrong_figure_stop_the_run(tmp_path, content, columns, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "a.conll", content, **columns)


@pytest.mark.parametrize("name", ["a.bio", "a.conll"])
def test_tags_before_the_tokens_are_never_read_as_the_tokens(tmp_path, name):
    content = "B-LOC\tPort\nI-LOC\tAlder\nO\tsleeps\n\nO\tHello\nB-PER\tAnna\n"
    with pytest.raises(InputError, match="--tags-column 1 --tokens-column 2"):
        read(tmp_path, name, content)
    corpus = read(tmp_path, name, content, tags="1", tokens="2")
    assert sentences(corpus) == [("Port|Alder|sleeps", "B-LOC I-LOC O"), ("Hello|Anna", "O B-PER")]
