"""The columns that a table may have, each with the metric that it needs."""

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
