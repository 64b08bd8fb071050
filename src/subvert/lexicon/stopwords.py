"""English function words: the set that NLTK lists, which the baselines' sources use."""

_PRONOUNS = """i me my myself we our ours ourselves you your yours yourself yourselves he him his
himself she her hers herself it its itself they them their theirs themselves what which who whom
this that these those"""
_VERBS = "am is are was were be been being have has had having do does did doing can will should"
_LINKS = """and but if or because as until while of at by for with about against between into
through during before after above below to from up down in out on off over under nor than"""
_MODIFIERS = """a an the again further then once here there when where why how all any both each
few more most other some such no not only own same so too very just now"""
_CONTRACTIONS = (
    "you're you've you'll you'd she's it's that'll should've s t d ll m o re ve y ain ma"
)
_NEGATED = """aren couldn didn doesn don hadn hasn haven isn mightn mustn needn shan shouldn wasn
weren won wouldn"""

STOPWORDS = frozenset(
    " ".join([_PRONOUNS, _VERBS, _LINKS, _MODIFIERS, _CONTRACTIONS, _NEGATED]).split()
    + [f"{stem}'t" for stem in _NEGATED.split()]
)


def is_stopword(word: str) -> bool:
    return word.lower().replace("’", "'") in STOPWORDS
