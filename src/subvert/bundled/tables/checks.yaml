# The papers' headline figures on their own victim, and experiments on the claims that are in doubt.
# docs/reproduction.md says what each decides. Every `paper` figure is CWBA's or T-PGD's.

- name: headline
  title: The papers' headline figures, on BERT-base and with the papers' own settings
  note: As in its authors' runs, T-PGD's proxy is the victim's own checkpoint.
  columns:
    [test_score, score_under_attack, success, edit_distance, counted_queries, work, proxy_passes, clean_score]
  hidden: [clean_score]
  paper_columns: [test_score, score_under_attack, success, edit_distance, counted_queries]
  runs:
    - { data: ag_news, victim: bertbase-ag_news, attack: cwba-full, paper: [95.1, 3.2, null, 17.3, 6.1] }
    - { data: conll2003, victim: bertbase-conll2003, attack: cwba-full, paper: [93.2, 14.4, 87.5, 2.9, 3.0] }
    - data: sst2
      victim: bertbase-sst2
      attack: tpgd-full
      proxy: bertbase-sst2
      paper: [89.9, null, 97, null, null]

- name: check_cwba_command
  title: CWBA on BERT-base and AG News, with the settings of its authors' command
  same_rows: true
  note: The command goes on to 43 words, where the paper stops at 15, and gives less weight to both constraints.
  columns: [test_score, score_under_attack, success, edit_distance, counted_queries, work]
  paper_columns: [test_score, score_under_attack, edit_distance, counted_queries]
  runs:
    - data: ag_news
      victim: bertbase-ag_news
      runs:
        - { attack: cwba-command, paper: [95.1, 3.2, 17.3, 6.1] }
        - { attack: scalpel }

- name: check_tpgd_ag_news
  title: What holds T-PGD back on AG News, one change at a time
  same_rows: true
  note: The last row's victim is the proxy's own checkpoint.
  columns: [success, use_similarity, queries, proxy_passes]
  runs:
    - data: ag_news
      attack: tpgd-tuned
      proxy: bert-ag_news
      runs:
        - { victim: bert-ag_news, settings: { restarts: 10 } }
        - { victim: bert-ag_news, settings: { restarts: 150, steps: 15 } }
        - { victim: bert-ag_news, settings: { restarts: 10, min_similarity: 0.5 } }
        - { victim: distilbert-ag_news, settings: { restarts: 10 } }

- name: check_tpgd_mnli
  title: What holds T-PGD back on MNLI
  same_rows: true
  note: The second row has the authors' restarts, and the third their step and reconstruction weight for SST-2.
  columns: [success, use_similarity, queries, proxy_passes]
  runs:
    - data: mnli
      victim: xlnet-mnli
      proxy: bert-mnli
      runs:
        - { attack: tpgd }
        - { attack: tpgd, settings: { restarts: 150 } }
        - { attack: tpgd, settings: { step_size: 5, beta: -0.5 } }
        - { attack: tpgd-tuned }

- name: check_cwba_ag_news
  title: What holds CWBA back on BERT-base and AG News
  same_rows: true
  note: >-
    The first row is the paper's whole search, whose last round has 15 words. The next two are one round each:
    that one without the visual and the length loss, and one with twice the words.
  columns: [score_under_attack, success, edit_distance, work]
  paper_columns: [score_under_attack, edit_distance]
  runs:
    - data: ag_news
      victim: bertbase-ag_news
      runs:
        - { attack: cwba-full, paper: [3.2, 17.3] }
        - { attack: cwba-15-words, settings: { lambda_visual: 0, lambda_length: 0 } }
        - { attack: cwba-30-words }
        - { attack: cwba-tuned }

- name: check_cwba_losses
  title: CWBA's two losses, with the paper's whole search on the same entities
  same_rows: true
  columns: [success, edit_distance, counted_queries, work]
  paper_columns: [edit_distance, counted_queries]
  runs:
    - data: conll2003
      victim: bert-conll2003
      attack: cwba-full
      runs:
        - { paper: [2.7, 4.5] }
        - { settings: { lambda_visual: 0, lambda_length: 0 }, paper: [4.7, 3.9] }

- name: check_retraining
  title: Retraining on ATIS, by the attack that judges it and the rows that were attacked for it
  note: atis_more is ATIS again, with more of its training rows attacked.
  columns: [test_score, score_under_attack, success, edit_distance]
  paper_columns: [score_under_attack, edit_distance]
  runs:
    - { data: atis, victim: bert-atis-adv-cwba, attack: cwba-tuned }
    - { data: atis, victim: bert-atis-adv-cwba, attack: cwba, paper: [58.5, 4.8] }
    - { data: atis_more, victim: bert-atis_more-adv-cwba, attack: cwba, paper: [58.5, 4.8] }

- name: check_negators
  title: Whether T-PGD's texts keep their label, with and without protected negators
  same_rows: true
  note: The paper's 68% is of people, and none of these readers is one.
  columns: [success, meaning_kept_success, model_original_accuracy, model_reader_accuracy]
  runs:
    - data: sst2
      victim: bert-sst2
      attack: tpgd
      proxy: bert-sst2
      runs:
        - {}
        - { settings: { protect: nothing } }
