# T-PGD's main comparison on BERT victims, with the paper's settings and metrics:
#   snakemake --cores all --configfile workflow/presets/paper.yaml
# It needs a GPU, the hub's data sets, and the extras `use` and `languagetool` (docs/metrics.md).

results: results/paper
shard_rows: 100

metrics:
  use: use
  languagetool: local

datasets:
  sst2: { task: text, train: stanfordnlp/sst2, test: stanfordnlp/sst2, test_split: validation, rows: 1000 }
  mnli: { task: pair, train: nyu-mll/multi_nli, test: nyu-mll/multi_nli, test_split: validation_mismatched, rows: 1000 }
  ag_news: { task: text, train: fancyzhx/ag_news, test: fancyzhx/ag_news, rows: 1000 }

# As in the authors' BERT-on-BERT runs, the proxy is the victim's checkpoint; the table says so.
models:
  bert-sst2: { base: google-bert/bert-base-uncased, data: sst2 }
  bert-mnli: { base: google-bert/bert-base-uncased, data: mnli }
  bert-ag_news: { base: google-bert/bert-base-uncased, data: ag_news }

attacks:
  pwws: { method: pwws }
  textfooler: { method: textfooler, settings: { encoder: use } }
  pso: { method: pso }
  bert-attack: { method: bert-attack }
  gbda-sst2: { method: gbda, settings: { preset: paper, idf_data: stanfordnlp/sst2 } }
  gbda-mnli: { method: gbda, settings: { preset: paper, idf_data: nyu-mll/multi_nli } }
  gbda-ag_news: { method: gbda, settings: { preset: paper, idf_data: fancyzhx/ag_news } }
  tpgd-paper: { method: tpgd, settings: { preset: paper, encoder: use } }

tables:
  - name: tpgd_main
    title: Word-level attacks on BERT
    note: The rows are a random sample. The paper samples among those that the victim gets right.
    columns:
      [success, meaning_kept_success, use_similarity, languagetool_errors, mean_perplexity_change,
       median_perplexity_change, queries]
    runs:
      - { data: sst2, victim: bert-sst2, attack: pwws }
      - { data: sst2, victim: bert-sst2, attack: textfooler }
      - { data: sst2, victim: bert-sst2, attack: pso }
      - { data: sst2, victim: bert-sst2, attack: bert-attack }
      - { data: sst2, victim: bert-sst2, attack: gbda-sst2, proxy: bert-sst2 }
      - { data: sst2, victim: bert-sst2, attack: tpgd-paper, proxy: bert-sst2 }
      - { data: mnli, victim: bert-mnli, attack: pwws }
      - { data: mnli, victim: bert-mnli, attack: textfooler }
      - { data: mnli, victim: bert-mnli, attack: pso }
      - { data: mnli, victim: bert-mnli, attack: bert-attack }
      - { data: mnli, victim: bert-mnli, attack: gbda-mnli, proxy: bert-mnli }
      - { data: mnli, victim: bert-mnli, attack: tpgd-paper, proxy: bert-mnli }
      - { data: ag_news, victim: bert-ag_news, attack: pwws }
      - { data: ag_news, victim: bert-ag_news, attack: textfooler }
      - { data: ag_news, victim: bert-ag_news, attack: pso }
      - { data: ag_news, victim: bert-ag_news, attack: bert-attack }
      - { data: ag_news, victim: bert-ag_news, attack: gbda-ag_news, proxy: bert-ag_news }
      - { data: ag_news, victim: bert-ag_news, attack: tpgd-paper, proxy: bert-ag_news }
