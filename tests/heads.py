"""The tiny sentiment model with other heads, and plain functions that stand for models."""

import torch
import transformers as hf


def with_head(zoo, rows, problem_type=None, folder=None):
    """Each output is a multiple of the lead of `positive`, plus a constant: name -> the two.

    That lead is about 5 or -5. Typos can raise it, and not lower it.
    """
    source = zoo.trained("bert", "text")
    network = hf.AutoModelForSequenceClassification.from_pretrained(source)
    old, head = network.classifier, torch.nn.Linear(network.config.hidden_size, len(rows))
    factors, shifts = torch.tensor(list(rows.values()), dtype=torch.float32).T
    head.weight.data = factors[:, None] * (old.weight[1] - old.weight[0]).detach()
    head.bias.data = factors * (old.bias[1] - old.bias[0]).detach() + shifts
    network.classifier, network.num_labels = head, len(rows)
    network.config.id2label = dict(enumerate(rows))
    network.config.label2id = {name: index for index, name in enumerate(rows)}
    network.config.problem_type = problem_type
    tokenizer = hf.AutoTokenizer.from_pretrained(source)
    if folder is None:
        return network, tokenizer
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def outputs(model, texts):
    """By transformers alone: (texts, outputs)."""
    network, tokenizer = model
    with torch.no_grad():
        return network(**tokenizer(list(texts), padding=True, return_tensors="pt")).logits


def counting(function):
    def counted(texts):
        counted.batches.append(list(texts))
        return function(texts)

    counted.batches = []
    return counted


def likes_lovely(texts):
    return [
        {"bad": 0.1, "good": 0.9} if "lovely" in t else {"bad": 0.8, "good": 0.2} for t in texts
    ]
