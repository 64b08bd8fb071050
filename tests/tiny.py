"""Tiny models of each family, and a toy language that they learn in a second."""

import random
import string

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from subvert.records import Example

FAMILIES = ("bert", "roberta", "albert", "xlnet")
MORE_FAMILIES = ("modernbert", "gpt2", "distilbert", "llama", "mpnet", "deberta-v2")
DECODERS = ("gpt2", "llama", "mistral", "qwen2", "qwen3")
GOOD = ("lovely", "superb", "great", "charming", "good")
BAD = ("awful", "dreary", "boring", "clumsy", "bad")
THINGS = ("soup", "film", "garden", "hotel", "music")
FILLERS = ("really", "rather", "quite", "simply")
PEOPLE = (("Anna",), ("Boris",), ("Clara", "Stone"), ("David", "Marsh"))
PLACES = (("Oslo",), ("Lisbon",), ("Port", "Alder"), ("Elm", "Junction"))
VERBS = ("left", "visits", "likes")
LABELS = ("negative", "positive")
PAIR_LABELS = ("agrees", "disagrees")
TAGS = ("O", "B-LOC", "I-LOC", "B-PER", "I-PER")
WINDOW = 40

_WORDS = [*GOOD, *BAD, *THINGS, *FILLERS, *VERBS, "The", "the", "is", "today", "said"]
_WORDS += [word for name in (*PEOPLE, *PLACES) for word in name]
_CHARACTERS = string.ascii_letters + string.digits + ".,!?'()-#é×"


def examples(task, count, seed=0):
    rng = random.Random(seed)
    return [_example(task, row, rng) for row in range(count)]


def _example(task, row, rng):
    if task == "tagging":
        person, place = rng.choice(PEOPLE), rng.choice(PLACES)
        lead, tail = rng.choice([[], ["today"], ["today", ","]]), rng.choice([[], ["."]])
        tokens = (*lead, *person, rng.choice(VERBS), *place, *tail)
        tags = (*["O"] * len(lead), *_tags("PER", person), "O", *_tags("LOC", place))
        return Example(row, " ".join(tokens), tokens=tokens, tags=(*tags, *["O"] * len(tail)))
    good = rng.random() < 0.5
    fillers = rng.sample(FILLERS, rng.randrange(3))
    words = ["The", rng.choice(THINGS), "is", *fillers, rng.choice(GOOD if good else BAD)]
    text = " ".join(words) + rng.choice([".", "!", ""])
    if task == "pair":
        return Example(row, text, PAIR_LABELS[not good], f"Anna likes the {rng.choice(THINGS)}.")
    return Example(row, text, LABELS[good])


def _tags(kind, words):
    return [f"B-{kind}", *[f"I-{kind}"] * (len(words) - 1)]


def _pieces(lower):
    """Whole words, single characters, and letter pairs from inside the words."""
    words = sorted({word.lower() if lower else word for word in _WORDS})
    characters = sorted(set(_CHARACTERS.lower().replace("é", "") if lower else _CHARACTERS))
    pairs = sorted({word[i : i + 2] for word in words for i in range(1, len(word) - 1, 2)})
    return words, characters, pairs


def _wordpiece():
    words, characters, pairs = _pieces(lower=True)
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = [*specials, *words, *characters, *(f"##{p}" for p in (*characters, *pairs))]
    return hf.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})


def _byte_level():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([" ".join(["The", *_WORDS, *string.ascii_letters])], trainer)
    backend.post_processor = processors.RobertaProcessing(
        ("</s>", 2), ("<s>", 0), add_prefix_space=False
    )
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="<pad>",
        unk_token="<unk>",
        mask_token="<mask>",
        model_input_names=["input_ids", "attention_mask"],
    )


def _unigram_vocabulary(specials, lower):
    words, characters, pairs = _pieces(lower)
    starts = [f"▁{piece}" for piece in (*words, *(c for c in characters if c.isalpha()))]
    scored = [(p, -5.0) for p in ("▁", *starts, *characters, *pairs)]
    return [(token, 0.0) for token in specials] + scored


def tokenizer(family):
    if family in ("bert", "distilbert", "electra"):
        built = _wordpiece()
        if family == "distilbert":
            built = hf.DistilBertTokenizer(vocab=built.get_vocab())
    elif family in ("roberta", "xlm-roberta", "camembert", "mpnet", "modernbert"):
        built = _byte_level()
    elif family in DECODERS:  # with no control tokens, and none for padding
        backend = _byte_level().backend_tokenizer
        backend.post_processor = processors.ByteLevel(trim_offsets=False)
        built = hf.PreTrainedTokenizerFast(
            tokenizer_object=backend,
            eos_token="</s>",
            model_input_names=["input_ids", "attention_mask"],
        )
    elif family == "deberta-v2":
        specials = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"]
        built = hf.DebertaV2Tokenizer(vocab=_unigram_vocabulary(specials, lower=False))
    elif family == "albert":
        specials = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]"]
        built = hf.AlbertTokenizer(vocab=_unigram_vocabulary(specials, lower=True))
    else:
        specials = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"]
        built = hf.XLNetTokenizer(vocab=_unigram_vocabulary(specials, lower=False))
    built.model_max_length = WINDOW
    return built


def config(family, words):
    shared = {"vocab_size": len(words), "pad_token_id": words.pad_token_id}
    ends = {"bos_token_id": 0, "eos_token_id": 2}
    if family == "xlnet":
        return hf.XLNetConfig(d_model=32, n_layer=2, n_head=2, d_inner=64, **shared)
    if family == "distilbert":
        return hf.DistilBertConfig(dim=32, n_layers=2, n_heads=2, hidden_dim=64, **shared)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    if family == "deberta-v2":  # as version 3 sets it up
        sizes |= {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}
        sizes |= {"position_biased_input": False, "pooler_hidden_size": 32}
    if family == "gpt2":
        return hf.GPT2Config(n_embd=32, n_layer=2, n_head=2, n_positions=WINDOW, **shared, **ends)
    if family == "modernbert":  # a layer that sees all, and one that sees two places each way
        sizes |= {"local_attention": 4, "classifier_pooling": "mean", **ends}
        sizes |= {"cls_token_id": 0, "sep_token_id": 2}
    if family in DECODERS:
        sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, **ends}
    if family == "qwen2":  # the library loads its own tokenizer class, which adds a token
        shared["vocab_size"] += 1
    if family == "mistral":
        sizes["sliding_window"] = 4
    if family == "qwen3":
        sizes |= {"head_dim": 16, "use_sliding_window": True, "sliding_window": 4}
        sizes["max_window_layers"] = 1
    if family in ("albert", "electra"):
        sizes["embedding_size"] = 24
    return hf.AutoConfig.for_model(
        family, intermediate_size=64, max_position_embeddings=WINDOW + 2, **sizes, **shared
    )


def save_base(family, folder):
    """A "pretrained" model. Its masked-LM head, where it has one, has learned to copy its input."""
    torch.manual_seed(0)
    words = tokenizer(family)
    if family in ("xlnet", "electra", "deberta-v2", "modernbert", "mpnet", *DECODERS):
        network = hf.AutoModel.from_config(config(family, words))
    else:
        network = hf.AutoModelForMaskedLM.from_config(config(family, words))
        optimiser = torch.optim.AdamW(network.parameters(), lr=5e-3)
        texts = [e.text for task in ("text", "tagging") for e in examples(task, 24)]
        batch = words(texts, padding=True, return_tensors="pt")
        labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
        for _ in range(40):
            network(**batch, labels=labels).loss.backward()
            optimiser.step()
            optimiser.zero_grad()
    network.save_pretrained(folder)
    words.save_pretrained(folder)


def save_language_model(folder):
    torch.manual_seed(0)
    words = tokenizer("roberta")
    sizes = hf.GPT2Config(
        vocab_size=len(words), n_embd=16, n_layer=1, n_head=2, n_positions=WINDOW, bos_token_id=0
    )
    hf.GPT2LMHeadModel(sizes).save_pretrained(folder)
    words.save_pretrained(folder)


def save_resnet(folder):
    """ResNet50 with random weights, scaled so that glyph distances are of the usual size."""
    from safetensors.torch import save_file
    from torchvision.models import resnet50

    torch.manual_seed(0)
    folder.mkdir()
    weights = resnet50().state_dict()
    for name in weights:
        if name.endswith("bn3.weight"):
            weights[name] *= 0.3
    save_file(weights, folder / "model.safetensors")


def save_entailment_model(folder, window):
    """Random weights, so that it gives each pair of texts some probability of its own."""
    torch.manual_seed(0)
    words = tokenizer("bert")
    words.model_max_length, sizes = window, config("bert", words)
    sizes.update({"max_position_embeddings": window, "initializer_range": 0.2})
    sizes.id2label = dict(enumerate(["contradiction", "Entailment", "neutral"]))
    hf.AutoModelForSequenceClassification.from_config(sizes).save_pretrained(folder)
    words.save_pretrained(folder)


def save_vowel_counter(folder):
    """A SavedModel that is called as USE is. A text's vector counts each of its vowels."""
    import tensorflow as tf

    class Vowels(tf.Module):
        @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
        def __call__(self, texts):
            kept = [tf.strings.regex_replace(texts, f"[^{vowel}]", "") for vowel in "aeiou"]
            return tf.cast(tf.stack([tf.strings.length(k) for k in kept], axis=1), tf.float32)

    tf.saved_model.save(Vowels(), str(folder))
