"""The columns that a table may have, each with the metric that it needs."""

from subvert.records import Task

METRIC_OF_COLUMN: dict[str, str | None] = {
    "clean_accuracy": None,
    "accuracy_under_attack": None,
    "success": None,
    "meaning_kept_success": "meaning",
    "queries": None,
    "victim_passes": None,
    "proxy_passes": None,
    "edit_distance": "edit_distance",
    "words_changed": "words_changed",
    "similarity": "similarity",
    "use_similarity": "use",
    "languagetool_errors": "languagetool",
    "harper_errors": "harper",
    "mean_perplexity_change": "perplexity",
    "median_perplexity_change": "perplexity",
    "clean_f1": "entity_counts",
    "f1_under_attack": "entity_counts",
}


# What only the workflow can show. `evaluation`, `replay` and `pieces` are files of their own rules.
SOURCE_OF_WORKFLOW_COLUMN: dict[str, str | None] = {
    "clean_score": "entity_counts",  # F1 in tagging, else accuracy
    "score_under_attack": "entity_counts",
    "replayed_success": "replay",
    **dict.fromkeys(
        ("test_score", "classes", "train_rows", "test_rows", "mean_words"), "evaluation"
    ),
    **dict.fromkeys(("attachable_pieces", "possible_pieces", "piece_share"), "pieces"),
    **dict.fromkeys(
        ("retokenised_words", "failed_to_optimise", "failed_by_retokenising", "failed_at_budget")
    ),
}
SOURCE_OF_COLUMN = METRIC_OF_COLUMN | SOURCE_OF_WORKFLOW_COLUMN
SOURCES_WITHOUT_ATTACK = ("evaluation", "pieces")

# Of a table of the kind `readers`, each with the question that raters must answer for it.
QUESTION_OF_COLUMN = {
    "original_accuracy": "label",
    "reader_accuracy": "label",
    "label_agreement": "label",
    "identification": "corrected_text",
    "correction": "corrected_text",
    "fluency": "fluency",
    "fluency_agreement": "fluency",
}


def source_of(column: str, task: Task) -> str | None:
    """The file that a column needs beside the outcomes."""
    source = SOURCE_OF_COLUMN.get(column)
    return None if source == "entity_counts" and task is not Task.TAGGING else source
