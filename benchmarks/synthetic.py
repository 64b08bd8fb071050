"""Models of any size, built from their configs and the bundled sample, with no model hub."""

from pathlib import Path

import torch
import transformers as hf
from safetensors.torch import save_file
from torchvision.models import resnet50

from subvert.models.hardware.runtime import Runtime
from subvert.operations.train import train
from subvert.settings.run import Hardware
from subvert.tasks.reading import read_corpus
from subvert.training.settings import TrainingSettings, TrainRequest

TRAIN, TEST = "sample:dbpedia/train", "sample:dbpedia/test"
BERT_VOCABULARY = 30_522


def base(folder: Path, layers: int, width: int, vocabulary: int = BERT_VOCABULARY) -> str:
    """A BERT with random weights, and a masked-LM head."""
    if not (folder / "tokenizer.json").exists():
        texts = [e.text for source in (TRAIN, TEST) for e in read_corpus(source).examples]
        tokenizer = hf.BertTokenizer().train_new_from_iterator([texts], vocabulary)
        config = hf.BertConfig(
            vocab_size=vocabulary,
            num_hidden_layers=layers,
            hidden_size=width,
            num_attention_heads=max(1, width // 64),
            intermediate_size=4 * width,
        )
        torch.manual_seed(0)
        hf.BertForMaskedLM(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return str(folder)


def victim(folder: Path, base_model: str, runtime: Runtime, **training: object) -> str:
    """Trained, so that its answers follow the text and a search has something to find."""
    if not (folder / "config.json").exists():
        settings = TrainingSettings.parse({"max_length": 64, **training})
        hardware = Hardware(device=str(runtime.device))
        train(
            TrainRequest(base=base_model, training=settings), read_corpus(TRAIN), folder, hardware
        )
    return str(folder)


def resnet(folder: Path) -> str:
    if not (folder / "model.safetensors").exists():
        torch.manual_seed(0)
        folder.mkdir(parents=True, exist_ok=True)
        # Damped, so that random weights give glyph distances of the usual size.
        weights = resnet50().state_dict()
        damped = {k: v * 0.3 if k.endswith("bn3.weight") else v for k, v in weights.items()}
        save_file(damped, folder / "model.safetensors")
    return str(folder)
