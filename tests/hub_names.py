"""Tiny models under the names of public ones. Transformers tries a folder before the hub."""

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def link_tiny_models(zoo, folder, **more):
    for name, model in {
        SST2: zoo.trained("bert", "text"),
        "dslim/bert-base-NER": zoo.trained("bert", "tagging"),
        "distilbert/distilroberta-base": zoo.base("roberta"),
        "google-bert/bert-base-uncased": zoo.base("bert"),
        "sentence-transformers/all-MiniLM-L6-v2": zoo.base("bert"),
        "cross-encoder/nli-MiniLM2-L6-H768": zoo.entailment_model(),
        "openai-community/gpt2": zoo.language_model(),
        "timm/resnet50.a1_in1k": zoo.resnet(),
        **more,
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(model)
