# Every row of the papers' tables, on their data sets and small victims.
#   snakemake --cores all --configfile workflow/presets/cpu.yaml
# It reads NAME/train.parquet and NAME/test.parquet in ../shared/data; hub.yaml names public copies.
# It needs `make languagetool`. docs/reproduction.md says how to run and publish it in parts.

standalone: true
results: results/cpu
label: CPU run. The notes name each victim, and each search that was shortened.
shard_rows: 60
threads: half
readers: { folder: ratings/cpu }

tables: [cwba, tpgd, ours, checks]

stand_ins:
  names:
    { bert: minilm, roberta: distilroberta, xlnet: distilcased,
      bert-mnli: deberta-mnli, roberta-mnli: robertalarge-mnli,
      albert-mnli: debertabase-mnli, xlnet-mnli: debertasmall-mnli }
  proxies: { bert: distilbert, bert-mnli: distilbert-mnli }
  columns: { use_similarity: similarity, use_similar_success: similar_success }
  random_rows: true # so that the two papers share their runs

# The first pattern that matches a run gives its share of the rows. The dearer a row, the fewer.
row_shares:
  "sst2/minilm-sst2/charmer": 1
  "*/charmer": 0
  # The training rows that are attacked for retraining
  "ag_news/*@train": 0.2
  "sst2/*@train": 0.2
  "*@train": 0.5
  # BERT-base, and CWBA's whole search
  "ag_news/bertbase-*": 0.41
  "sst2/bertbase-*": 0.4
  "conll2003/*/cwba-full*": 0.125
  # Data sets that have only 25 or 30 rows
  "mnli/*": 1
  "dbpedia/*": 1
  "yelp/*": 1
  "imdb/*": 1
  # Ablations, sweeps, retrained victims, other proxies, and T-PGD's own rows on AG News
  "*~*": 0.25
  "*-adv-*": 0.25
  "*+distilbert-imdb": 0.25
  "*+distilbert-amazon": 0.25
  "ag_news/*+*": 0.25
  "ag_news/*/p*": 0.25 # PSO and PWWS
  # The main victim, and the others
  "*/minilm-*": 1
  "*": 0.25

metrics:
  languagetool: local
  similarity: sentence-transformers/all-MiniLM-L6-v2
  reader: google/flan-t5-base

# The rows give the main victim about 100 texts of SST-2 and AG News that it gets right, and about
# 200 entities of each tagging set.
datasets:
  sst2:
    task: text
    train: ../shared/data/sst2/train.parquet
    test: ../shared/data/sst2/test.parquet
    rows: 125
    attacked_train_rows: 300
  mnli:
    task: pair
    train: ../shared/data/mnli/train.parquet
    test: ../shared/data/mnli/test.parquet
    rows: 30
  ag_news:
    task: text
    train: ../shared/data/ag_news/train.parquet
    test: ../shared/data/ag_news/test.parquet
    rows: 120
    attacked_train_rows: 200
  dbpedia:
    task: text
    train: ../shared/data/dbpedia/train.parquet
    test: ../shared/data/dbpedia/test.parquet
    rows: 30
  yelp:
    task: text
    train: ../shared/data/yelp/train.parquet
    test: ../shared/data/yelp/test.parquet
    rows: 25
    max_words: 100
  imdb:
    task: text
    train: ../shared/data/imdb/train.parquet
    test: ../shared/data/imdb/test.parquet
    rows: 25
    max_words: 100
  amazon:
    task: text
    train: ../shared/data/amazon/train.parquet
    test: ../shared/data/amazon/test.parquet
    max_words: 100
  atis:
    task: tagging
    train: ../shared/data/atis/train.parquet
    test: ../shared/data/atis/test.parquet
    rows: 76
    attacked_train_rows: 200
  atis_more:
    task: tagging
    train: ../shared/data/atis/train.parquet
    test: ../shared/data/atis/test.parquet
    rows: 76
    attacked_train_rows: 600
  snips:
    task: tagging
    train: ../shared/data/snips/train.parquet
    test: ../shared/data/snips/test.parquet
    rows: 92
  conll2003:
    task: tagging
    train: ../shared/data/conll2003/train.parquet
    test: ../shared/data/conll2003/test.parquet
    rows: 135
  ontonotes:
    task: tagging
    train: ../shared/data/ontonotes/train.parquet
    test: ../shared/data/ontonotes/test.parquet
    rows: 230

# Each model that is trained here learns from its whole training file.
models:
  minilm-sst2: { base: &minilm sentence-transformers/all-MiniLM-L6-v2, data: sst2 }
  minilm-ag_news: { base: *minilm, data: ag_news, training: { max_length: 96 } }
  minilm-dbpedia: { base: *minilm, data: dbpedia, training: { max_length: 96 } }
  minilm-yelp: { base: *minilm, data: yelp }
  minilm-imdb: { base: *minilm, data: imdb }
  minilm-atis: { base: *minilm, data: atis }
  minilm-atis_more: { base: *minilm, data: atis_more }
  minilm-snips: { base: *minilm, data: snips, training: &large { epochs: 2, batch_size: 32 } }
  minilm-conll2003: { base: *minilm, data: conll2003, training: *large }
  minilm-ontonotes: { base: *minilm, data: ontonotes }

  # The local copy of MNLI has too few training pairs, so its victims are public ones.
  # None is the model of the meaning check.
  deberta-mnli: { checkpoint: cross-encoder/nli-deberta-v3-xsmall }
  debertasmall-mnli: { checkpoint: cross-encoder/nli-deberta-v3-small }
  debertabase-mnli: { checkpoint: cross-encoder/nli-deberta-v3-base }
  robertalarge-mnli: { checkpoint: FacebookAI/roberta-large-mnli }

  distilroberta-sst2: { base: &roberta distilbert/distilroberta-base, data: sst2, training: &twice { epochs: 2 } }
  distilroberta-ag_news: { base: *roberta, data: ag_news, training: &news { epochs: 2, max_length: 96 } }
  distilroberta-yelp: { base: *roberta, data: yelp, training: &once { epochs: 1 } }
  distilroberta-atis: { base: *roberta, data: atis, training: *twice }
  distilroberta-ontonotes: { base: *roberta, data: ontonotes, training: *twice }

  albert-sst2: { base: &albert albert/albert-base-v2, data: sst2, training: *twice }
  albert-ag_news: { base: *albert, data: ag_news, training: *news }
  albert-yelp: { base: *albert, data: yelp, training: *once }
  albert-atis: { base: *albert, data: atis, training: *twice }
  albert-ontonotes: { base: *albert, data: ontonotes, training: *twice }

  # XLNet's weights are pickled. Its substitute reads capitals too, and shares nothing else with it.
  distilcased-sst2: { base: &cased distilbert/distilbert-base-cased, data: sst2, training: *twice }
  distilcased-ag_news: { base: *cased, data: ag_news, training: *news }
  distilcased-yelp: { base: *cased, data: yelp, training: *once }
  distilcased-atis: { base: *cased, data: atis, training: *twice }
  distilcased-ontonotes: { base: *cased, data: ontonotes, training: *twice }

  # Proxies, which need a base with a masked-LM head
  distilbert-sst2: { checkpoint: distilbert/distilbert-base-uncased-finetuned-sst-2-english }
  distilbert-ag_news: { base: &proxy distilbert/distilbert-base-uncased, data: ag_news, training: *news }
  distilbert-mnli: { base: *proxy, data: mnli }
  distilbert-imdb: { base: *proxy, data: imdb, training: *once }
  distilbert-amazon: { base: *proxy, data: amazon, training: *once }

  # The papers' own victim, for the table `headline`
  bertbase-ag_news: { base: &bert google-bert/bert-base-uncased, data: ag_news, training: *news }
  bertbase-conll2003: { base: *bert, data: conll2003, training: *once }
  bertbase-sst2: { base: *bert, data: sst2, training: *twice }

  # Adversarial training
  minilm-atis-adv-cwba: { retrain: minilm-atis, attack: cwba }
  minilm-atis_more-adv-cwba: { retrain: minilm-atis_more, attack: cwba }
  minilm-atis-adv-scalpel: { retrain: minilm-atis, attack: scalpel }
  minilm-ag_news-adv-cwba: { retrain: minilm-ag_news, attack: cwba }
  minilm-ag_news-adv-scalpel: { retrain: minilm-ag_news, attack: scalpel }
  minilm-sst2-adv-tpgd: { retrain: minilm-sst2, attack: tpgd, proxy: distilbert-sst2 }
  minilm-sst2-adv-scalpel: { retrain: minilm-sst2, attack: scalpel }

attacks:
  # The papers' methods, with fewer steps, samples or restarts
  cwba: { method: cwba, settings: { preset: paper, steps: 100, step_samples: 1 } }
  tpgd:
    method: tpgd
    settings: { preset: paper, restarts: 20, pilot_rows: 16 }
    by_data:
      ag_news: { step_size: 10, mean_length: 48.8, steps: 15, min_similarity: 0.5, stop_similarity: 0.85 }
  gbda: { method: gbda, settings: { preset: paper, samples: 1, idf_data: train } }

  # The same, whole
  cwba-full: { method: cwba, settings: { preset: paper } }
  tpgd-full: { method: tpgd, settings: { preset: paper, layer: 10 } }

  # As its authors' README runs it on AG News, which is not as their paper describes it
  cwba-command:
    method: cwba
    title: CWBA (its authors' command)
    settings:
      preset: paper
      word_counts: [5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 39, 41, 43]
      min_word_length: 2
      learning_rate: 0.4
      lambda_length: 0.5
      reduction: mixed

  # One round of `cwba-full`, for the table `check_cwba_ag_news`
  cwba-15-words: { method: cwba, settings: { preset: paper, word_counts: [15] } }
  cwba-30-words: { method: cwba, settings: { preset: paper, word_counts: [30] } }

  # With our improvements
  cwba-tuned: { method: cwba }
  tpgd-tuned: { method: tpgd }

  scalpel: { method: scalpel }
  charmer: { method: charmer }
  deepwordbug: { method: deepwordbug }
  zeroe: { method: zeroe }
  textfooler: { method: textfooler }
  bert-attack: { method: bert-attack }
  bae: { method: bae }
  pwws: { method: pwws }
  pso: # a failure takes hours uncapped
    method: pso
    settings: { max_texts: 6000 }
    by_data: { ag_news: { max_texts: 1500 }, mnli: { max_texts: 1500 } }
