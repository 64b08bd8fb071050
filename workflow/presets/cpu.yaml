# Every row of the papers' tables, on their data sets, with small victims and some tens of rows.
#   snakemake --cores all --configfile workflow/presets/cpu.yaml
# It reads NAME/train.parquet and NAME/test.parquet in ../shared/data. Harper needs Node.js.
# docs/reproduction.md says how to run it in pieces, and how to publish each.

standalone: true
results: results/cpu
label: CPU run, with few rows. The notes name each victim, and each search that was shortened.
shard_rows: 60
threads: half
readers: { folder: ratings/cpu }

tables: [cwba, tpgd, ours, checks]

stand_ins:
  names: { bert: minilm, roberta: distilroberta, xlnet: distilcased }
  proxies: { bert: distilbert }
  columns:
    { use_similarity: similarity, use_similar_success: similar_success, languagetool_errors: harper_errors }
  random_rows: true # so that the two papers share their runs

# The first pattern that matches a run gives its share of the rows. The dearer a row, the fewer.
row_shares:
  "sst2/minilm-sst2/charmer": 1
  "*/charmer": 0
  # BERT-base, and CWBA's whole search
  "*/bertbase-ag_news/*": 0.2
  "*/bertbase-sst2/*": 1
  "*/cwba-full*": 0.25
  # MNLI, whose victims get two pairs in five wrong
  "mnli/*": 0.5
  # Retraining
  "ag_news/*@train": 0.2
  "sst2/*@train": 0.2
  "*@train": 0.5
  "ag_news/*-adv-*": 0.25
  "*-adv-*": 0.5
  # Ablations, sweeps and other proxies
  "ag_news/*/cwba~*": 0.25
  "*/minilm-*~*": 0.5
  "ag_news/*~*": 0.5
  "*~*": 0.25
  "*+distilbert-imdb": 0.5
  "*+distilbert-amazon": 0.5
  # The main victim
  "ag_news/minilm-*+*": 0.25
  "ag_news/minilm-*/p*": 0.25 # PSO and PWWS
  "ag_news/minilm-*/gbda": 0.25
  "dbpedia/*/cwba*": 0.25
  "dbpedia/*/gbda": 0.25
  "dbpedia/*/bae": 0.25
  "yelp/minilm-*": 0.5
  "imdb/*": 0.5
  "*/minilm-*": 1
  # The other victims
  "sst2/*": 0.5
  "ag_news/albert-*": 0.125
  "yelp/*": 0.15
  "*": 0.25

metrics:
  similarity: sentence-transformers/all-MiniLM-L6-v2
  reader: google/flan-t5-base

# The rows of tagging data hold about 100 entities.
datasets:
  sst2:
    task: text
    train: ../shared/data/sst2/train.parquet
    test: ../shared/data/sst2/test.parquet
    rows: 40
    attacked_train_rows: 300
  mnli:
    task: pair
    train: ../shared/data/mnli/train.parquet
    test: ../shared/data/mnli/test.parquet
    rows: 40
  ag_news:
    task: text
    train: ../shared/data/ag_news/train.parquet
    test: ../shared/data/ag_news/test.parquet
    rows: 40
    evaluated_rows: 1000
    attacked_train_rows: 200
  dbpedia:
    task: text
    train: ../shared/data/dbpedia/train.parquet
    test: ../shared/data/dbpedia/test.parquet
    rows: 40
  yelp:
    task: text
    train: ../shared/data/yelp/train.parquet
    test: ../shared/data/yelp/test.parquet
    rows: 20
    max_words: 100
  imdb:
    task: text
    train: ../shared/data/imdb/train.parquet
    test: ../shared/data/imdb/test.parquet
    rows: 20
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
    rows: 34
    attacked_train_rows: 200
  atis_more:
    task: tagging
    train: ../shared/data/atis/train.parquet
    test: ../shared/data/atis/test.parquet
    rows: 34
    attacked_train_rows: 600
  snips:
    task: tagging
    train: ../shared/data/snips/train.parquet
    test: ../shared/data/snips/test.parquet
    rows: 40
  conll2003:
    task: tagging
    train: ../shared/data/conll2003/train.parquet
    test: ../shared/data/conll2003/test.parquet
    rows: 60
  ontonotes:
    task: tagging
    train: ../shared/data/ontonotes/train.parquet
    test: ../shared/data/ontonotes/test.parquet
    rows: 70

models:
  minilm-sst2: { base: &minilm sentence-transformers/all-MiniLM-L6-v2, data: sst2, training: &sst2 { limit: 4000, epochs: 2 } }
  minilm-mnli: { base: *minilm, data: mnli }
  minilm-ag_news: { base: *minilm, data: ag_news, training: { limit: 3000, epochs: 1, max_length: 96 } }
  minilm-dbpedia: { base: *minilm, data: dbpedia, training: { epochs: 2, max_length: 96 } }
  minilm-yelp: { base: *minilm, data: yelp, training: { epochs: 1 } }
  minilm-imdb: { base: *minilm, data: imdb, training: { epochs: 2 } }
  minilm-atis: { base: *minilm, data: atis, training: &atis { limit: 2000, epochs: 4 } }
  minilm-atis_more: { base: *minilm, data: atis_more, training: *atis }
  minilm-snips: { base: *minilm, data: snips, training: { limit: 4000, epochs: 3 } }
  minilm-conll2003: { base: *minilm, data: conll2003, training: { limit: 4000, epochs: 2 } }
  minilm-ontonotes: { base: *minilm, data: ontonotes, training: { epochs: 3 } }

  distilroberta-sst2: { base: &roberta distilbert/distilroberta-base, data: sst2, training: *sst2 }
  distilroberta-mnli: { base: *roberta, data: mnli, training: &once { limit: 3000, epochs: 1 } }
  distilroberta-ag_news: { base: *roberta, data: ag_news, training: &news { limit: 1000, epochs: 1, max_length: 64 } }
  distilroberta-yelp: { base: *roberta, data: yelp, training: &reviews { limit: 640, epochs: 1, batch_size: 8 } }
  distilroberta-atis: { base: *roberta, data: atis, training: &slots { limit: 2400, epochs: 1 } }
  distilroberta-ontonotes: { base: *roberta, data: ontonotes, training: *slots }

  albert-sst2: { base: &albert albert/albert-base-v2, data: sst2, training: &short { limit: 2000, epochs: 1 } }
  albert-mnli: { base: *albert, data: mnli, training: *short }
  albert-ag_news: { base: *albert, data: ag_news, training: *news }
  albert-yelp: { base: *albert, data: yelp, training: *reviews }
  albert-atis: { base: *albert, data: atis, training: *slots }
  albert-ontonotes: { base: *albert, data: ontonotes, training: *slots }

  # XLNet's weights are pickled. Its substitute reads capitals too, and shares nothing else with it.
  distilcased-sst2: { base: &cased distilbert/distilbert-base-cased, data: sst2, training: *short }
  distilcased-mnli: { base: *cased, data: mnli, training: *once }
  distilcased-ag_news: { base: *cased, data: ag_news, training: *news }
  distilcased-yelp: { base: *cased, data: yelp, training: *reviews }
  distilcased-atis: { base: *cased, data: atis, training: *slots }
  distilcased-ontonotes: { base: *cased, data: ontonotes, training: *slots }

  # Proxies, which need a base with a masked-LM head
  distilbert-sst2: { checkpoint: distilbert/distilbert-base-uncased-finetuned-sst-2-english }
  distilbert-ag_news: { base: &proxy distilbert/distilbert-base-uncased, data: ag_news, training: &more_news { limit: 1500, epochs: 1, max_length: 64 } }
  distilbert-mnli: { base: *proxy, data: mnli, training: *once }
  distilbert-imdb: { base: *proxy, data: imdb, training: *reviews }
  distilbert-amazon: { base: *proxy, data: amazon, training: *reviews }

  # The papers' own victim, for the table `headline`
  bertbase-ag_news: { base: &bert google-bert/bert-base-uncased, data: ag_news, training: *news }
  bertbase-conll2003: { base: *bert, data: conll2003, training: *once }
  bertbase-sst2: { base: *bert, data: sst2, training: *once }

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
  gbda: { method: gbda, settings: { preset: paper, samples: 1, idf_data: train }, row_share: 0.5 }

  # The same, whole
  cwba-full: { method: cwba, settings: { preset: paper } }
  tpgd-full: { method: tpgd, settings: { preset: paper, layer: 10 } }

  # One round of `cwba-full`, for the table `check_cwba_ag_news`
  cwba-15-words: { method: cwba, settings: { preset: paper, word_counts: [15] } }
  cwba-30-words: { method: cwba, settings: { preset: paper, word_counts: [30] } }

  # With our improvements
  cwba-tuned: { method: cwba }
  tpgd-tuned: { method: tpgd }

  scalpel: { method: scalpel }
  charmer: { method: charmer, row_share: 0.5 }
  deepwordbug: { method: deepwordbug }
  zeroe: { method: zeroe }
  textfooler: { method: textfooler }
  bert-attack: { method: bert-attack }
  bae: { method: bae }
  pwws: { method: pwws }
  pso: # a failure takes hours uncapped
    method: pso
    row_share: 0.5
    settings: { max_texts: 6000 }
    by_data: { ag_news: { max_texts: 1500 }, mnli: { max_texts: 1500 } }
