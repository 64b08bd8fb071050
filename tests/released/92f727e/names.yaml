# The flags of each command, and the settings of each attack, that this release's manual names.
flags:
  attack: [--out, --proxy, --label, --max-calls, --batch-size, --max-queries, --max-edits,
    --max-words-changed, --max-seconds, --defence, --own-word, --words-from, --attack, --preset,
    --set, --seed, --worst-case, --keep-meaning, --edit-premise, --threshold, --to-label,
    --from-label, --drop, --first-tag, --leak, --limit, --text-column, --label-column,
    --premise-column, --hypothesis-column, --tokens-column, --tags-column, --header, --no-header,
    --encoding, --split, --subset, --map-label, --own-predictions, --metric, --no-check-meaning,
    --noise, --no-noise, --overwrite, --device, --precision, --candidate-label, --template]
  try: [--premise, --proxy, --max-queries, --max-edits, --max-words-changed, --max-seconds,
    --defence, --own-word, --words-from, --attack, --preset, --set, --seed, --keep-meaning,
    --edit-premise, --threshold, --to-label, --drop, --first-tag, --leak, --device, --precision,
    --candidate-label, --template]
  gate: [--baseline, --out, --proxy, --label, --max-calls, --batch-size, --tolerance,
    --min-clean-accuracy, --min-accuracy-under-attack, --by-class, --max-queries, --max-edits,
    --max-words-changed, --max-seconds, --defence, --own-word, --words-from, --attack, --preset,
    --set, --seed, --worst-case, --keep-meaning, --edit-premise, --threshold, --to-label,
    --from-label, --drop, --first-tag, --leak, --limit, --text-column, --label-column,
    --premise-column, --hypothesis-column, --tokens-column, --tags-column, --header, --no-header,
    --encoding, --split, --subset, --map-label, --metric, --no-check-meaning, --noise, --no-noise,
    --overwrite, --device, --precision, --candidate-label, --template]
  noise: [--out, --label, --batch-size, --kind, --rate, --draws, --limit, --text-column,
    --label-column, --premise-column, --hypothesis-column, --tokens-column, --tags-column, --header,
    --no-header, --encoding, --split, --subset, --map-label, --own-predictions, --device,
    --precision, --candidate-label, --template, --defence, --own-word, --words-from, --seed,
    --edit-premise, --threshold, --from-label, --leak, --overwrite]
  harden: [--out, --test, --unlabelled, --method, --max-clean-loss, --learning-rate, --batch-size,
    --max-length, --robustness, --epochs, --minutes, --loss, --candidates, --training-edits,
    --no-average-weights, --hold-states, --training-noise, --no-train-on-real-words, --rounds,
    --rows-per-round, --training-queries, --max-queries, --max-edits, --max-words-changed,
    --max-seconds, --defence, --own-word, --words-from, --attack, --preset, --set, --seed,
    --worst-case, --keep-meaning, --edit-premise, --threshold, --to-label, --from-label, --drop,
    --first-tag, --leak, --limit, --text-column, --label-column, --premise-column,
    --hypothesis-column, --tokens-column, --tags-column, --header, --no-header, --encoding, --split,
    --subset, --map-label, --metric, --no-check-meaning, --noise, --no-noise, --device, --precision]
  measure: [--set, --metric, --device]
  replay: [--model, --max-failing, --json, --device]
  export: [--out, --data, --with-doubtful, --overwrite]
  train: [--out, --epochs, --learning-rate, --batch-size, --max-length, --keep-max-length, --limit,
    --text-column, --label-column, --premise-column, --hypothesis-column, --tokens-column,
    --tags-column, --header, --no-header, --encoding, --split, --subset, --device, --precision,
    --seed]
  init: [--update]
settings:
  deepwordbug: [unknown_token, max_distance, spare_stopwords, tries]
  zeroe: [probability, neighbours, tries, vectors, font]
  bert-attack: [unknown_token, masked_lm, candidates, max_words_changed, vectors, min_word_cosine,
    encoder, min_similarity]
  textfooler: [candidates, encoder, min_similarity, window, vectors, min_word_cosine]
  scalpel: [characters, alphabet, own_script, layout, lookalikes, lookalike_glyphs, swaps,
    interior_only, forbid_real_words, protect, protect_words, protect_patterns, rounds, shortlist,
    first_tries, tries, estimates_per_try, persistence, victim_tries, use_estimates, use_gradients,
    use_piece_table, adapt, remember, prune]
  bae: [candidates, encoder, min_similarity, window, masked_lm]
  pwws: [unknown_token]
  tpgd: [preset, masked_lm, layer, pilot_rows, pilot_similarity, restarts, steps, step_size,
    mean_length, start_noise, noise_divisor, perturb, radius, beta, direction, random_masking,
    protect, encoder, min_similarity, ask_below_minimum, stop_similarity, restart_similarity,
    antonym_filter, prune]
  cwba: [preset, word_selection, word_counts, min_word_length, scope, steps, step_samples,
    learning_rate, temperature, kappa, lambda_adversarial, hard_gradient, lambda_visual,
    lambda_length, constraint_form, reduction, keep_original, nearness, relaxation, check_every,
    samples, distinct_samples, nearest_first, require_convergence, give_up_margin, give_up_every,
    prune, glyphs]
  pso: [hownet, particles, iterations, max_words_changed, max_texts]
  charmer: [alphabet, positions, rounds, max_characters]
  gbda: [preset, language_model, idf_data, steps, samples, learning_rate, start_logit, temperature,
    kappa, lambda_fluency, lambda_similarity, draws, transfer_draws, max_tokens]
  exhaustive: [characters, alphabet, own_script, layout, lookalikes, lookalike_glyphs, swaps,
    interior_only, forbid_real_words, protect, protect_words, protect_patterns, max_characters]
python: [Audit, Hardening, InputError, Verdict, attack, compare, defend, export, gate, harden,
  meaning_kept, measure, noise, own_words, replay, train]
