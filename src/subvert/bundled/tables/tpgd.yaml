# The tables and figures of T-PGD (Yuan et al., Findings of ACL 2023). Every `paper` figure is that
# paper's.

- name: tpgd_table1
  title: "T-PGD, Table 1: data sets and clean accuracy"
  note: The paper rounds its sizes. Its AG News has a quarter of the usual rows.
  columns: &facts [classes, train_rows, test_rows, mean_words, test_score]
  paper_columns: *facts
  runs:
    - data: sst2
      runs:
        - { victim: bert-sst2, paper: [2, 7000, 1800, 16.5, 89.9] }
        - { victim: roberta-sst2, paper: [2, 7000, 1800, 16.5, 94.2] }
        - { victim: albert-sst2, paper: [2, 7000, 1800, 16.5, 92.8] }
        - { victim: xlnet-sst2, paper: [2, 7000, 1800, 16.5, 94.38] }
    - data: mnli
      runs:
        - { victim: bert-mnli, paper: [3, 433000, 10000, 31.7, 82.8] }
        - { victim: roberta-mnli, paper: [3, 433000, 10000, 31.7, 83.6] }
        - { victim: albert-mnli, paper: [3, 433000, 10000, 31.7, 82.3] }
        - { victim: xlnet-mnli, paper: [3, 433000, 10000, 31.7, 87.06] }
    - data: ag_news
      runs:
        - { victim: bert-ag_news, paper: [4, 30000, 1900, 39.3, 91.2] }
        - { victim: roberta-ag_news, paper: [4, 30000, 1900, 39.3, 94.7] }
        - { victim: albert-ag_news, paper: [4, 30000, 1900, 39.3, 94.2] }
        - { victim: xlnet-ag_news, paper: [4, 30000, 1900, 39.3, 98.96] }

- name: tpgd_table2
  title: "T-PGD, Table 2: main results"
  note: Attacks with a proxy ask the victim for labels only. The others read its scores.
  main: true
  sample: correct
  test_against: tpgd
  columns:
    [test_score, success, use_similarity, languagetool_errors, mean_perplexity_change,
     meaning_kept_success, use_similar_success, median_perplexity_change]
  hidden: [median_perplexity_change]
  optional: [use_similar_success]
  paper_columns: &quality [success, use_similarity, languagetool_errors, mean_perplexity_change]
  runs:
    - data: sst2
      victim: bert-sst2
      runs:
        - { attack: pwws, paper: [75.12, 0.83, 0.29, 533.86] }
        - { attack: textfooler, paper: [85.36, 0.81, 0.33, 480.14] }
        - { attack: pso, paper: [85.60, 0.75, 0.10, 501.12] }
        - { attack: bert-attack, paper: [90.36, 0.81, 0.51, 378.79] }
        - { attack: gbda, proxy: bert-sst2, paper: [57.19, 0.64, 0.42, 186.21] }
        - { attack: tpgd, proxy: bert-sst2, paper: [97.00, 0.92, 0.62, 343.65] }
        - { attack: tpgd-tuned, proxy: bert-sst2 }
        - { attack: scalpel, proxy: bert-sst2 }
        - { attack: charmer }
    - data: sst2
      victim: roberta-sst2
      runs:
        - { attack: pwws, paper: [77.03, 0.82, 0.41, 837.7] }
        - { attack: textfooler, paper: [87.28, 0.82, 0.32, 924.09] }
        - { attack: pso, paper: [85.50, 0.74, 0.09, 479.27] }
        - { attack: bert-attack, paper: [93.53, 0.88, 0.45, 387.95] }
        - { attack: gbda, proxy: bert-sst2, paper: [58.05, 0.64, 0.22, 27.45] }
        - { attack: tpgd, proxy: bert-sst2, paper: [94.75, 0.89, 0.63, 302.70] }
        - { attack: scalpel, proxy: bert-sst2 }
        - { attack: charmer }
    - data: sst2
      victim: albert-sst2
      runs:
        - { attack: pwws, paper: [72.00, 0.82, 0.40, 531.85] }
        - { attack: textfooler, paper: [72.68, 0.79, 0.25, 706.83] }
        - { attack: pso, paper: [91.49, 0.77, 0.14, 397.77] }
        - { attack: bert-attack, paper: [92.43, 0.79, 0.81, 348.37] }
        - { attack: gbda, proxy: bert-sst2, paper: [54.31, 0.64, 0.47, 153.94] }
        - { attack: tpgd, proxy: bert-sst2, paper: [93.59, 0.90, 0.69, 291.00] }
        - { attack: scalpel, proxy: bert-sst2 }
        - { attack: charmer }
    - data: sst2
      victim: xlnet-sst2
      runs:
        - { attack: pwws, paper: [77.26, 0.83, 5.18, 744.47] }
        - { attack: textfooler, paper: [89.17, 0.82, 0.28, 540.88] }
        - { attack: pso, paper: [87.02, 0.76, 0.10, 498.94] }
        - { attack: bert-attack, paper: [97.26, 0.84, 0.55, 383.90] }
        - { attack: gbda, proxy: bert-sst2, paper: [56.56, 0.64, 0.22, 28.34] }
        - { attack: tpgd, proxy: bert-sst2, paper: [97.29, 0.91, 0.65, 334.55] }
        - { attack: scalpel, proxy: bert-sst2 }
        - { attack: charmer }
    - data: mnli
      victim: bert-mnli
      runs:
        - { attack: pwws, paper: [75.12, 0.83, 0.34, 516.95] }
        - { attack: textfooler, paper: [72.34, 0.83, 0.31, 780.8] }
        - { attack: pso, paper: [75.85, 0.8, 0.11, 481.43] }
        - { attack: bert-attack, paper: [87.68, 0.87, 0.55, 484.27] }
        - { attack: gbda, proxy: bert-mnli, paper: [61.28, 0.67, 0.08, 265.38] }
        - { attack: tpgd, proxy: bert-mnli, paper: [93.96, 0.92, -0.95, 296.82] }
        - { attack: tpgd-tuned, proxy: bert-mnli }
        - { attack: scalpel, proxy: bert-mnli }
        - { attack: charmer }
    - data: mnli
      victim: roberta-mnli
      runs:
        - { attack: pwws, paper: [71.65, 0.84, 0.3, 715.42] }
        - { attack: textfooler, paper: [77.27, 0.87, 0.3, 640.21] }
        - { attack: pso, paper: [76.08, 0.80, 0.11, 411.12] }
        - { attack: bert-attack, paper: [91.26, 0.89, 0.23, 604.22] }
        - { attack: gbda, proxy: bert-mnli, paper: [59.31, 0.67, 0.12, 316.18] }
        - { attack: tpgd, proxy: bert-mnli, paper: [94.55, 0.91, -0.97, 261.62] }
        - { attack: scalpel, proxy: bert-mnli }
        - { attack: charmer }
    - data: mnli
      victim: albert-mnli
      runs:
        - { attack: pwws, paper: [45.88, 0.77, 4.17, 744.49] }
        - { attack: textfooler, paper: [82.47, 0.81, 0.31, 854.73] }
        - { attack: pso, paper: [89.41, 0.79, 0.22, 424.48] }
        - { attack: bert-attack, paper: [89.65, 0.89, 0.25, 456.31] }
        - { attack: gbda, proxy: bert-mnli, paper: [62.65, 0.67, 0.10, 288.37] }
        - { attack: tpgd, proxy: bert-mnli, paper: [94.65, 0.93, -0.98, 259.57] }
        - { attack: scalpel, proxy: bert-mnli }
        - { attack: charmer }
    - data: mnli
      victim: xlnet-mnli
      runs:
        - { attack: pwws, paper: [75.10, 0.83, 0.34, 316.95] }
        - { attack: textfooler, paper: [84.70, 0.82, 0.31, 1781.96] }
        - { attack: pso, paper: [75.80, 0.80, 0.11, 381.43] }
        - { attack: bert-attack, paper: [82.10, 0.79, 0.55, 10956.63] }
        - { attack: gbda, proxy: bert-mnli, paper: [59.70, 0.67, 0.10, 250.75] }
        - { attack: tpgd, proxy: bert-mnli, paper: [93.63, 0.90, -0.33, 504.34] }
        - { attack: scalpel, proxy: bert-mnli }
        - { attack: charmer }
    - data: ag_news
      victim: bert-ag_news
      runs:
        - { attack: pwws, paper: [65.46, 0.84, 0.65, 394.28] }
        - { attack: textfooler, paper: [88.71, 0.81, 0.61, 454.13] }
        - { attack: pso, paper: [66.22, 0.79, 0.25, 539.25] }
        - { attack: bert-attack, paper: [81.25, 0.84, 0.48, 431.47] }
        - { attack: gbda, proxy: bert-ag_news, paper: [77.66, 0.69, -0.16, 85.69] }
        - { attack: tpgd, proxy: bert-ag_news, paper: [94.47, 0.75, -0.05, 625.08] }
        - { attack: tpgd-tuned, proxy: bert-ag_news }
        - { attack: scalpel, proxy: bert-ag_news }
        - { attack: charmer }
    - data: ag_news
      victim: roberta-ag_news
      runs:
        - { attack: pwws, paper: [54.70, 0.84, 0.82, 491.48] }
        - { attack: textfooler, paper: [78.25, 0.82, 0.59, 372.9] }
        - { attack: pso, paper: [64.63, 0.79, 0.29, 508.76] }
        - { attack: bert-attack, paper: [82.58, 0.85, 0.07, 307.74] }
        - { attack: gbda, proxy: bert-ag_news, paper: [68.97, 0.69, -0.59, 96.95] }
        - { attack: tpgd, proxy: bert-ag_news, paper: [99.30, 0.87, -1.42, 285.12] }
        - { attack: scalpel, proxy: bert-ag_news }
        - { attack: charmer }
    - data: ag_news
      victim: albert-ag_news
      runs:
        - { attack: pwws, paper: [48.53, 0.84, 4.71, 476.81] }
        - { attack: textfooler, paper: [73.21, 0.84, 1.32, 367.66] }
        - { attack: pso, paper: [76.37, 0.84, 0.15, 282.73] }
        - { attack: bert-attack, paper: [91.28, 0.81, 2.52, 289.52] }
        - { attack: gbda, proxy: bert-ag_news, paper: [66.67, 0.73, 0.20, 54.91] }
        - { attack: tpgd, proxy: bert-ag_news, paper: [99.24, 0.87, -1.14, 260.64] }
        - { attack: scalpel, proxy: bert-ag_news }
        - { attack: charmer }
    - data: ag_news
      victim: xlnet-ag_news
      runs:
        - { attack: pwws, paper: [61.00, 0.82, 0.78, 474.31] }
        - { attack: textfooler, paper: [84.90, 0.80, 0.55, 491.87] }
        - { attack: pso, paper: [61.30, 0.78, 0.33, 565.82] }
        - { attack: bert-attack, paper: [91.50, 0.86, 0.46, 240.63] }
        - { attack: gbda, proxy: bert-ag_news, paper: [71.16, 0.67, -0.39, 109.49] }
        - { attack: tpgd, proxy: bert-ag_news, paper: [94.05, 0.89, -0.10, 277.17] }
        - { attack: scalpel, proxy: bert-ag_news }
        - { attack: charmer }

- name: tpgd_table3
  title: "T-PGD, Table 3: human evaluation"
  kind: readers
  sample: correct
  columns:
    [reader_accuracy, fluency, label_agreement, fluency_agreement, model_original_accuracy,
     model_reader_accuracy]
  optional: [model_original_accuracy, model_reader_accuracy]
  paper_columns: [reader_accuracy, fluency]
  runs:
    - data: sst2
      victim: bert-sst2
      runs:
        - { paper: [92, 4.63] }
        - { attack: bert-attack, paper: [48, 3.41] }
        - { attack: tpgd, proxy: bert-sst2, paper: [68, 3.52] }

- name: tpgd_table4
  title: "T-PGD, Table 4: random noise in place of gradients"
  same_rows: true
  sample: correct
  columns: [success, use_similarity, queries]
  paper_columns: [success, use_similarity]
  runs:
    - data: sst2
      attack: tpgd
      proxy: bert-sst2
      runs:
        - { victim: bert-sst2, paper: [97.00, 0.92] }
        - { victim: bert-sst2, settings: { direction: random }, paper: [47.48, 0.79] }
        - { victim: roberta-sst2, paper: [94.75, 0.89] }
        - { victim: roberta-sst2, settings: { direction: random }, paper: [56.59, 0.79] }
        - { victim: albert-sst2, paper: [93.59, 0.90] }
        - { victim: albert-sst2, settings: { direction: random }, paper: [51.36, 0.79] }
        - { victim: xlnet-sst2, paper: [97.29, 0.91] }
        - { victim: xlnet-sst2, settings: { direction: random }, paper: [49.94, 0.84] }

- name: tpgd_table5
  title: "T-PGD, Table 5: no reconstruction loss"
  same_rows: true
  sample: correct
  columns: *quality
  paper_columns: *quality
  runs:
    - data: sst2
      attack: tpgd
      proxy: bert-sst2
      runs:
        - { victim: bert-sst2, paper: [97.00, 0.92, 0.62, 343.65] }
        - { victim: bert-sst2, settings: { beta: 0 }, paper: [100, 0.79, 1.45, 875.64] }
        - { victim: roberta-sst2, paper: [94.75, 0.89, 0.63, 302.70] }
        - { victim: roberta-sst2, settings: { beta: 0 }, paper: [100, 0.84, 1.36, 466.56] }
        - { victim: albert-sst2, paper: [93.59, 0.90, 0.69, 291.00] }
        - { victim: albert-sst2, settings: { beta: 0 }, paper: [100, 0.83, 1.50, 693.39] }
        - { victim: xlnet-sst2, paper: [97.29, 0.91, 0.65, 334.55] }
        - { victim: xlnet-sst2, settings: { beta: 0 }, paper: [99.42, 0.83, 1.24, 623.23] }

- name: tpgd_table6
  title: "T-PGD, Table 6: queries, and the share of words changed"
  sample: correct
  test_against: tpgd
  columns:
    [success, use_similarity, queries_of_successes, words_changed, work, proxy_passes, queries,
     victim_passes]
  hidden: [queries, victim_passes]
  paper_columns: [success, use_similarity, queries_of_successes, words_changed]
  runs:
    - data: sst2
      victim: xlnet-sst2
      runs:
        - { attack: pwws, paper: [77.26, 0.83, 147.11, 20.21] }
        - { attack: textfooler, paper: [89.17, 0.82, 97.14, 20.16] }
        - { attack: pso, paper: [87.02, 0.76, 5113.83, 15.96] }
        - { attack: bert-attack, paper: [97.26, 0.84, 66.82, 23.83] }
        - { attack: gbda, proxy: bert-sst2, paper: [56.56, 0.64, 102.53, 44.98] }
        - { attack: tpgd, proxy: bert-sst2, paper: [97.29, 0.91, 211.20, 14.84] }
        - { attack: scalpel, proxy: bert-sst2 }
        - { attack: charmer }

- name: tpgd_table7
  title: "T-PGD, Table 7: transfer between models"
  sample: correct
  columns: [success, replayed_success]
  paper_columns: [replayed_success]
  runs:
    - data: sst2
      victim: bert-sst2
      replay_on: roberta-sst2
      runs:
        - { attack: pwws, paper: [28.21] }
        - { attack: textfooler, paper: [18.00] }
        - { attack: pso, paper: [44.73] }
        - { attack: bert-attack, paper: [11.02] }
        - { attack: tpgd, proxy: bert-sst2, paper: [45.29] }
        - { attack: scalpel, proxy: bert-sst2 }

- name: tpgd_table8
  title: "T-PGD, Table 8: a proxy trained on other data"
  same_rows: true
  sample: correct
  columns: *quality
  paper_columns: *quality
  runs:
    - data: sst2
      victim: bert-sst2
      attack: tpgd
      runs:
        - { proxy: bert-sst2, paper: [97.00, 0.92, 0.62, 343.65] }
        - { proxy: bert-imdb, paper: [93.30, 0.90, 0.70, 204.18] }
        - { proxy: bert-amazon, paper: [96.40, 0.91, 1.00, 388.93] }

- name: tpgd_table9
  title: "T-PGD, Table 9: adversarial training"
  same_rows: true
  note: >-
    Replayed examples were made from test rows against the model before retraining. Success is of a
    fresh attack on the row's own victim.
  sample: correct
  columns: [test_score, replayed_success, success, queries]
  paper_columns: [test_score, success]
  runs:
    - data: sst2
      victim: bert-sst2
      runs:
        - { attack: pwws, paper: [89.90, 69.94] }
        - { attack: textfooler, paper: [89.90, 86.38] }
        - { attack: pso, paper: [89.90, 82.03] }
        - { attack: bert-attack, paper: [89.90, 86.55] }
        - { attack: tpgd, proxy: bert-sst2, paper: [89.90, 92.22] }
        - { attack: scalpel, proxy: bert-sst2 }
    - data: sst2
      victim: bert-sst2-adv-tpgd
      replay_from: bert-sst2
      runs:
        - { attack: pwws, paper: [90.48, 66.78] }
        - { attack: textfooler, paper: [90.48, 87.41] }
        - { attack: pso, paper: [90.48, 73.34] }
        - { attack: bert-attack, paper: [90.48, 84.84] }
        - { attack: tpgd, proxy: bert-sst2, paper: [90.48, 83.78] }
        - { attack: scalpel, proxy: bert-sst2 }
    - data: sst2
      victim: bert-sst2-adv-scalpel
      replay_from: bert-sst2
      runs:
        - { attack: pwws }
        - { attack: textfooler }
        - { attack: pso }
        - { attack: bert-attack }
        - { attack: tpgd, proxy: bert-sst2 }
        - { attack: scalpel, proxy: bert-sst2 }

- name: tpgd_table10
  title: "T-PGD, Table 10: random masking"
  same_rows: true
  sample: correct
  columns: [success, use_similarity, queries]
  paper_columns: [success, use_similarity]
  runs:
    - data: sst2
      attack: tpgd
      proxy: bert-sst2
      runs:
        - { victim: bert-sst2, paper: [97.00, 0.92] }
        - { victim: bert-sst2, settings: { random_masking: false }, paper: [92.20, 0.91] }

- name: tpgd_table11
  title: "T-PGD, Table 11: examples"
  kind: examples
  sample: correct
  runs:
    - { data: sst2, victim: xlnet-sst2, attack: tpgd, proxy: bert-sst2 }
    - { data: mnli, victim: xlnet-mnli, attack: tpgd, proxy: bert-mnli }
    - { data: ag_news, victim: xlnet-ag_news, attack: tpgd, proxy: bert-ag_news }

- name: tpgd_figure4
  title: "T-PGD, Figure 4: the weight of the reconstruction loss"
  same_rows: true
  kind: sweep
  sample: correct
  sweep: { beta: [0, -0.1, -0.5, -2] }
  columns: [success, use_similarity]
  runs:
    - { data: sst2, victim: bert-sst2, attack: tpgd, proxy: bert-sst2 }

- name: tpgd_figure5
  title: "T-PGD, Figure 5: the number of steps"
  same_rows: true
  note: Steps are those of each restart.
  kind: sweep
  sample: correct
  sweep: { steps: [2, 5, 10, 20] }
  columns: [success, use_similarity, queries]
  runs:
    - { data: sst2, victim: xlnet-sst2, attack: tpgd, proxy: bert-sst2 }
