# The tables and figures of CWBA (Liu et al., EMNLP 2022). Every `paper` figure is that paper's.

- name: cwba_table1
  title: "CWBA, Table 1: attacks on sentence classification"
  note: >-
    Queries are counted as the paper counts them: for CWBA and GBDA only the final samples, and for CWBA
    only those of its last round. With our settings, all count. Gradient steps are in the victim's work.
  main: true
  test_against: cwba
  columns:
    [test_score, accuracy_under_attack, counted_queries, edit_distance, work, meaning_kept_success,
     clean_accuracy, success, queries, victim_passes, partial_passes]
  hidden: [clean_accuracy, success, queries, victim_passes, partial_passes]
  paper_columns: [test_score, accuracy_under_attack, counted_queries, edit_distance]
  runs:
    - data: ag_news
      victim: bert-ag_news
      runs:
        - { attack: cwba, paper: [95.1, 3.2, 6.1, 17.3] }
        - { attack: deepwordbug, paper: [95.1, 23.7, 319, 23.4] }
        - { attack: gbda, paper: [95.1, 3.5, 5.8, 76.3] }
        - { attack: bert-attack, paper: [95.1, 10.6, 213, 83.4] }
        - { attack: bae, paper: [95.1, 13.0, 419, 65.2] }
        - { attack: textfooler, paper: [95.1, 12.6, 357, 97.5] }
        - { attack: cwba-tuned }
        - { attack: scalpel }
        - { attack: charmer }
    - data: yelp
      victim: bert-yelp
      runs:
        - { attack: cwba, paper: [97.3, 4.0, 7.2, 18.5] }
        - { attack: deepwordbug, paper: [97.3, 27.7, 543, 19.8] }
        - { attack: gbda, paper: [97.3, 4.4, 7.6, 84.1] }
        - { attack: bert-attack, paper: [97.3, 5.1, 273, 95.3] }
        - { attack: bae, paper: [97.3, 12.0, 434, 63.1] }
        - { attack: textfooler, paper: [97.3, 6.6, 743, 74.6] }
        - { attack: cwba-tuned }
        - { attack: scalpel }
        - { attack: charmer }
    - data: imdb
      victim: bert-imdb
      runs:
        - { attack: cwba, paper: [93.0, 5.4, 8.5, 23.4] }
        - { attack: deepwordbug, paper: [93.0, 28.4, 134, 24.5] }
        - { attack: gbda, paper: [93.0, 5.6, 5.2, 84.5] }
        - { attack: bert-attack, paper: [93.0, 11.4, 454, 91.3] }
        - { attack: bae, paper: [93.0, 24.0, 592, 88.2] }
        - { attack: textfooler, paper: [93.0, 13.6, 1134, 77.1] }
        - { attack: cwba-tuned }
        - { attack: scalpel }
        - { attack: charmer }
    - data: dbpedia
      victim: bert-dbpedia
      runs:
        - { attack: cwba, paper: [99.2, 6.9, 5.3, 19.1] }
        - { attack: deepwordbug, paper: [99.2, 19.4, 453, 34.5] }
        - { attack: gbda, paper: [99.2, 7.1, 5.6, 79.1] }
        - { attack: bert-attack, paper: [99.2, 8.5, 487, 86.5] }
        - { attack: bae, paper: [99.2, 10.4, 398, 94.3] }
        - { attack: textfooler, paper: [99.2, 9.5, 829, 83.4] }
        - { attack: cwba-tuned }
        - { attack: scalpel }
        - { attack: charmer }

- name: cwba_table2
  title: "CWBA, Table 2: attacks on tagging"
  note: >-
    A target is one gold entity. By default DeepWordBug searches up to 25 times and Zéroe draws up to 100
    times, since the paper reports tens of queries for each. Charmer does not attack tagging.
  main: true
  test_against: cwba
  columns:
    [test_score, f1_under_attack, success, counted_queries, edit_distance, work, meaning_kept_success,
     clean_f1, queries, victim_passes, partial_passes]
  hidden: [clean_f1, queries, victim_passes, partial_passes]
  paper_columns: [test_score, f1_under_attack, success, counted_queries, edit_distance]
  runs:
    - data: atis
      victim: bert-atis
      runs:
        - { attack: cwba, paper: [96.7, 9.3, 90.0, 2.4, 2.0] }
        - { attack: deepwordbug, paper: [96.7, 27.4, 71.2, 58.8, 3.4] }
        - { attack: zeroe, paper: [96.7, 15.2, 84.3, 23.4, 3.8] }
        - { attack: cwba-tuned }
        - { attack: scalpel }
    - data: snips
      victim: bert-snips
      runs:
        - { attack: cwba, paper: [95.8, 15.3, 86.3, 2.6, 1.9] }
        - { attack: deepwordbug, paper: [95.8, 29.5, 70.1, 43.9, 3.5] }
        - { attack: zeroe, paper: [95.8, 25.3, 73.5, 56.1, 3.0] }
        - { attack: cwba-tuned }
        - { attack: scalpel }
    - data: conll2003
      victim: bert-conll2003
      runs:
        - { attack: cwba, paper: [93.2, 14.4, 87.5, 3.0, 2.9] }
        - { attack: deepwordbug, paper: [93.2, 38.4, 62.3, 47.9, 7.5] }
        - { attack: zeroe, paper: [93.2, 33.5, 66.5, 49.8, 7.1] }
        - { attack: cwba-tuned }
        - { attack: scalpel }
    - data: ontonotes
      victim: bert-ontonotes
      runs:
        - { attack: cwba, paper: [87.6, 5.8, 96.2, 2.1, 2.1] }
        - { attack: deepwordbug, paper: [87.6, 26.3, 73.9, 26.1, 3.5] }
        - { attack: zeroe, paper: [87.6, 18.4, 83.4, 31.2, 3.1] }
        - { attack: cwba-tuned }
        - { attack: scalpel }

- name: cwba_table3
  title: "CWBA, Table 3: other architectures"
  columns:
    [test_score, score_under_attack, success, edit_distance, counted_queries, work,
     clean_score, queries, victim_passes, partial_passes]
  hidden: [clean_score, queries, victim_passes, partial_passes]
  paper_columns: [test_score, score_under_attack, counted_queries, edit_distance]
  runs:
    - { data: atis, victim: albert-atis, attack: cwba, paper: [96.3, 2.2, 2.1, 2.0] }
    - { data: ontonotes, victim: albert-ontonotes, attack: cwba, paper: [87.3, 0, 1.8, 1.6] }
    - { data: ag_news, victim: albert-ag_news, attack: cwba, paper: [93.8, 2.8, 5.6, 14.5] }
    - { data: yelp, victim: albert-yelp, attack: cwba, paper: [96.9, 3.7, 5.5, 15.6] }
    - { data: atis, victim: xlnet-atis, attack: cwba, paper: [96.2, 16.6, 4.8, 3.2] }
    - { data: ontonotes, victim: xlnet-ontonotes, attack: cwba, paper: [87.6, 7.1, 3.0, 2.5] }
    - { data: ag_news, victim: xlnet-ag_news, attack: cwba, paper: [94.6, 4.6, 5.7, 16.8] }
    - { data: yelp, victim: xlnet-yelp, attack: cwba, paper: [96.5, 5.5, 6.2, 19.1] }
    - { data: atis, victim: roberta-atis, attack: cwba, paper: [96.6, 13.0, 5.8, 2.5] }
    - { data: ontonotes, victim: roberta-ontonotes, attack: cwba, paper: [87.7, 17.0, 4.3, 2.2] }
    - { data: ag_news, victim: roberta-ag_news, attack: cwba, paper: [94.7, 7.5, 7.2, 20.1] }
    - { data: yelp, victim: roberta-yelp, attack: cwba, paper: [97.2, 8.4, 6.9, 21.1] }

- name: cwba_table4
  title: "CWBA, Table 4: ablations"
  same_rows: true
  note: >-
    No row has our two aids, nearness and pruning. For CoNLL-2003 with nothing removed, the paper gives
    9.1 here and 14.4 in its Table 2.
  columns:
    [score_under_attack, success, edit_distance, counted_queries, work,
     queries, victim_passes, partial_passes]
  hidden: [queries, victim_passes, partial_passes]
  paper_columns: [score_under_attack, counted_queries, edit_distance]
  runs:
    - data: conll2003
      victim: bert-conll2003
      attack: cwba
      runs:
        - { settings: &plain { nearness: 0, prune: false }, paper: [9.1, 4.5, 2.7] }
        - { settings: { <<: *plain, word_selection: random }, paper: [59.4, 7.3, 2.9] }
        - { settings: { <<: *plain, lambda_visual: 0 }, paper: [8.7, 3.8, 3.3] }
        - { settings: { <<: *plain, lambda_length: 0 }, paper: [9.3, 4.2, 3.2] }
        - { settings: { <<: *plain, lambda_visual: 0, lambda_length: 0 }, paper: [6.2, 3.9, 4.7] }
    - data: ag_news
      victim: bert-ag_news
      attack: cwba
      runs:
        - { settings: *plain, paper: [3.2, 6.1, 17.3] }
        - { settings: { <<: *plain, word_selection: random }, paper: [54.2, 13.4, 26.7] }
        - { settings: { <<: *plain, lambda_visual: 0 }, paper: [2.7, 5.6, 25.6] }
        - { settings: { <<: *plain, lambda_length: 0 }, paper: [3.0, 5.8, 26.7] }
        - { settings: { <<: *plain, lambda_visual: 0, lambda_length: 0 }, paper: [2.4, 4.8, 37.8] }

- name: cwba_table5
  title: "CWBA, Table 5: human evaluation"
  note: In tagging, raters name the type of a marked entity, so ours is an accuracy where the paper has an F1.
  kind: readers
  columns:
    [original_accuracy, reader_accuracy, identification, correction, label_agreement,
     model_original_accuracy, model_reader_accuracy]
  optional: [model_original_accuracy, model_reader_accuracy]
  paper_columns: [original_accuracy, reader_accuracy, identification, correction]
  runs:
    - { data: atis, victim: bert-atis, attack: cwba, paper: [97.2, 94.5, 99.1, 93.3] }
    - { data: snips, victim: bert-snips, attack: cwba, paper: [96.3, 92.1, 97.8, 90.5] }
    - { data: yelp, victim: bert-yelp, attack: cwba, paper: [91.2, 82.2, 92.4, 83.1] }
    - { data: ag_news, victim: bert-ag_news, attack: cwba, paper: [90.3, 80.8, 93.4, 82.4] }

- name: cwba_table6
  title: "CWBA, Table 6: adversarial training"
  same_rows: true
  note: >-
    Replayed examples were made from test rows against the model before retraining. The columns after
    them are of a fresh attack on the row's own victim. On ATIS, DeepWordBug and Zéroe try as often as
    in Table 2.
  columns:
    [test_score, replayed_success, success, score_under_attack, edit_distance, counted_queries, work,
     queries, victim_passes, partial_passes]
  hidden: [queries, victim_passes, partial_passes]
  paper_columns: [score_under_attack, counted_queries, edit_distance]
  runs:
    - data: atis
      victim: bert-atis
      runs:
        - { attack: cwba, paper: [9.3, 2.4, 2.0] }
        - { attack: deepwordbug, paper: [27.4, 58.8, 3.4] }
        - { attack: zeroe, paper: [15.2, 23.4, 3.8] }
        - { attack: scalpel }
    - data: atis
      victim: bert-atis-adv-cwba
      replay_from: bert-atis
      runs:
        - { attack: cwba, paper: [58.5, 9.3, 4.8] }
        - { attack: deepwordbug, paper: [44.8, 38.4, 4.8] }
        - { attack: zeroe, paper: [56.3, 19.5, 3.2] }
        - { attack: scalpel }
    - data: atis
      victim: bert-atis-adv-scalpel
      replay_from: bert-atis
      runs:
        - { attack: cwba }
        - { attack: deepwordbug }
        - { attack: zeroe }
        - { attack: scalpel }
    - data: ag_news
      victim: bert-ag_news
      runs:
        - { attack: cwba, paper: [3.2, 6.1, 17.3] }
        - { attack: deepwordbug, paper: [23.7, 319, 23.4] }
        - { attack: scalpel }
    - data: ag_news
      victim: bert-ag_news-adv-cwba
      replay_from: bert-ag_news
      runs:
        - { attack: cwba, paper: [60.3, 12.4, 31.2] }
        - { attack: deepwordbug, paper: [57.9, 412, 33.5] }
        - { attack: scalpel }
    - data: ag_news
      victim: bert-ag_news-adv-scalpel
      replay_from: bert-ag_news
      runs:
        - { attack: cwba }
        - { attack: deepwordbug }
        - { attack: scalpel }

- name: cwba_table7
  title: "CWBA, Table 7: examples"
  kind: examples
  runs:
    - { data: ag_news, victim: bert-ag_news, attack: cwba }
    - { data: yelp, victim: bert-yelp, attack: cwba }
    - { data: ontonotes, victim: bert-ontonotes, attack: cwba }

- name: cwba_table8
  title: "CWBA, Table 8: attachable pieces by length"
  note: >-
    Pieces of the letters a to z that can continue a word. The paper's ratios are left out, since its
    last two do not follow from its counts.
  columns: [attachable_pieces, possible_pieces, piece_share]
  paper_columns: [attachable_pieces]
  runs:
    - data: ag_news
      victim: bert-ag_news
      runs:
        - { length: 1, paper: [26] }
        - { length: 2, paper: [438] }
        - { length: 3, paper: [1438] }
        - { length: 4, paper: [1573] }
        - { length: 5, paper: [695] }

- name: cwba_tokenisation
  title: "CWBA, section 4.3: words that tokenise differently, and failures by cause"
  note: >-
    A word is retokenised when the text of a success, before any pruning, does not split it into the
    pieces that the search chose. A failure is put down to retokenising when chosen pieces fooled the
    victim and their string did not. The paper gives one set of figures, and names no data set.
  columns: [success, retokenised_words, failed_to_optimise, failed_by_retokenising, failed_at_budget]
  paper_columns: [retokenised_words, failed_to_optimise, failed_by_retokenising]
  runs:
    - attack: cwba
      paper: [31.2, 65, 35]
      runs:
        - { data: ag_news, victim: bert-ag_news }
        - { data: conll2003, victim: bert-conll2003 }
        - { data: atis, victim: bert-atis }

- name: cwba_figure3_visual
  title: "CWBA, Figure 3: the weight of the visual loss"
  same_rows: true
  note: The length loss has the weight 0.1. Nearness and pruning are off.
  kind: sweep
  sweep: { lambda_visual: [0, 0.1, 0.5, 2] }
  columns: [f1_under_attack, edit_distance]
  runs:
    - attack: cwba
      settings: { <<: *plain, lambda_length: 0.1 }
      runs: &swept
        - { data: conll2003, victim: bert-conll2003 }
        - { data: atis, victim: bert-atis }

- name: cwba_figure3_length
  title: "CWBA, Figure 3: the weight of the length loss"
  same_rows: true
  note: The visual loss has the weight 0.1. Nearness and pruning are off.
  kind: sweep
  sweep: { lambda_length: [0, 0.1, 0.5, 2] }
  columns: [f1_under_attack, edit_distance]
  runs:
    - attack: cwba
      settings: { <<: *plain, lambda_visual: 0.1 }
      runs: *swept
