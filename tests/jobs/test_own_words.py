import pytest
from heads import counting, likes_lovely

import subvert as api
from subvert.errors import InputError


def test_own_words_stay_and_are_corrected_towards():
    assert api.defend("The Okta SSO is still borken") == "The Oka SO is still broken"
    for words in (["okta", "SSO"], "Okta SSO"):
        mended = api.defend("The Otka SSO and OKTA-login are borken", own_word=words)
        assert mended == "The Okta SSO and OKTA-login are broken"


def test_a_text_of_own_words_is_not_taken_for_another_language():
    words = ["kubectl", "istio", "grafana"]
    assert api.defend("kubectl istio grafana borken", own_word=words).endswith("grafana broken")


@pytest.mark.parametrize(
    "saved", ["Okta\nSSO\nlogin\n", "\ufeffokta\r\n\r\nsso\r\n", "Okta,SSO", "Okta; SSO\tthe"]
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "WORDS.TXT").write_bytes(saved.encode())
    assert api.own_words(tmp_path / "WORDS.TXT") == ["okta", "sso"]


def test_a_word_is_learned_from_two_different_texts(tmp_path):
    rows = ["Okta is down,bad", "I like okta,good", "a lovley soup,good", "a lovley soup,good"]
    (tmp_path / "train.csv").write_text("\n".join(["text,label", *rows]))
    assert api.own_words(tmp_path / "train.csv") == ["okta"]


def test_bad_words_are_refused_before_the_model_is_asked(tmp_path):
    function, rows = counting(likes_lovely), [("lovely soup", "good")]
    with pytest.raises(InputError, match="Add --defence spelling"):
        api.attack(function, rows, own_word="Okta")
    with pytest.raises(InputError, match="no list of words"):
        api.attack(function, rows, defence="spelling", words_from=tmp_path / "none.txt")
    assert not function.batches


def test_an_audit_keeps_its_words_for_a_replay_and_notices_other_words(tmp_path):
    def predict(texts):
        return ["good" if "Okta" in text else "bad" for text in texts]

    (words := tmp_path / "words.txt").write_text("Okta")
    rows, out = [("Okta is down", "good"), ("it is up", "bad")], tmp_path / "audit"
    options = {"defence": "spelling", "check_meaning": False, "max_queries": 300}
    assert api.attack(predict, rows, **options).clean_accuracy.count == 1
    audit = api.attack(predict, rows, out=out, words_from=words, **options)
    assert audit.clean_accuracy.count == 2 and audit.success_rate.count
    words.write_text("Okta SSO")
    with pytest.raises(InputError, match=r"differs in .*own words"):
        api.attack(predict, rows, out=out, words_from=words, **options)
    words.unlink()
    replayed = api.replay(out, predict)
    assert not replayed.already_wrong and replayed.still_fooled.value == 1
