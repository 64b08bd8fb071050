# The papers' data sets with distilled victims and few rows: a night's work for a laptop.
#   snakemake --cores all --configfile workflow/presets/cpu.yaml
# It reads NAME/train.parquet and NAME/test.parquet in ../shared/data. Harper needs Node.js.

standalone: true
results: results/cpu
label: CPU run, with distilled victims and few rows. The paper preset fills what is not run.
shard_rows: 60
threads: half
readers: { folder: ratings/cpu }

tables: [cwba, tpgd, ours]

stand_ins:
  names: { bert: minilm, roberta: distilroberta }
  proxies: { bert: distilbert }
  by_table:
    tpgd_table6: { xlnet: minilm }
    tpgd_table11: { xlnet: minilm }
    tpgd_figure5: { xlnet: minilm }
  columns: { use_similarity: similarity, languagetool_errors: harper_errors }
  random_rows: true # so that the two papers share their runs

datasets:
  sst2:
    task: text
    train: ../shared/data/sst2/train.parquet
    test: ../shared/data/sst2/test.parquet
    rows: 50
    attacked_train_rows: 500
  mnli:
    task: pair
    train: ../shared/data/mnli/train.parquet
    test: ../shared/data/mnli/test.parquet
    rows: 50
  ag_news:
    task: text
    train: ../shared/data/ag_news/train.parquet
    test: ../shared/data/ag_news/test.parquet
    rows: 25
    evaluated_rows: 1000
    attacked_train_rows: 200
  dbpedia:
    task: text
    train: ../shared/data/dbpedia/train.parquet
    test: ../shared/data/dbpedia/test.parquet
    rows: 25
  yelp:
    task: text
    train: ../shared/data/yelp/train.parquet
    test: ../shared/data/yelp/test.parquet
    rows: 15
  imdb:
    task: text
    train: ../shared/data/imdb/train.parquet
    test: ../shared/data/imdb/test.parquet
    rows: 15
  amazon:
    task: text
    train: ../shared/data/amazon/train.parquet
    test: ../shared/data/amazon/test.parquet
  atis:
    task: tagging
    train: ../shared/data/atis/train.parquet
    test: ../shared/data/atis/test.parquet
    rows: 40
    attacked_train_rows: 200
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
    rows: 60

models:
  minilm-sst2: { base: &minilm sentence-transformers/all-MiniLM-L6-v2, data: sst2, training: { limit: 4000, epochs: 2 } }
  minilm-mnli: { base: *minilm, data: mnli }
  minilm-ag_news: { base: *minilm, data: ag_news, training: { limit: 3000, epochs: 1, max_length: 96 } }
  minilm-dbpedia: { base: *minilm, data: dbpedia, training: { epochs: 2, max_length: 96 } }
  minilm-yelp: { base: *minilm, data: yelp, training: { epochs: 1 } }
  minilm-imdb: { base: *minilm, data: imdb, training: { epochs: 2 } }
  minilm-atis: { base: *minilm, data: atis, training: { limit: 2000, epochs: 4 } }
  minilm-snips: { base: *minilm, data: snips, training: { limit: 4000, epochs: 3 } }
  minilm-conll2003: { base: *minilm, data: conll2003, training: { limit: 4000, epochs: 2 } }
  minilm-ontonotes: { base: *minilm, data: ontonotes, training: { epochs: 3 } }

  distilroberta-sst2: { base: &roberta distilbert/distilroberta-base, data: sst2, training: { limit: 4000, epochs: 2 } }
  distilroberta-ag_news: { base: *roberta, data: ag_news, training: { limit: 3000, epochs: 1, max_length: 96 } }
  distilroberta-atis: { base: *roberta, data: atis, training: { limit: 2000, epochs: 4 } }
  albert-atis: { base: albert/albert-base-v2, data: atis, training: { limit: 2000, epochs: 4 } }

  # Proxies, which need a base with a masked-LM head
  distilbert-sst2: { checkpoint: distilbert/distilbert-base-uncased-finetuned-sst-2-english }
  distilbert-ag_news:
    base: &proxy distilbert/distilbert-base-uncased
    data: ag_news
    training: { limit: 800, epochs: 1, max_length: 64, learning_rate: 1.0e-4 }
  distilbert-mnli: { base: *proxy, data: mnli }
  distilbert-imdb: { base: *proxy, data: imdb, training: { epochs: 1 } }
  distilbert-amazon: { base: *proxy, data: amazon, training: { limit: 2000, epochs: 1, max_length: 128 } }

  # Adversarial training
  minilm-atis-adv-cwba: { retrain: minilm-atis, attack: cwba }
  minilm-atis-adv-scalpel: { retrain: minilm-atis, attack: scalpel }
  minilm-ag_news-adv-cwba: { retrain: minilm-ag_news, attack: cwba }
  minilm-ag_news-adv-scalpel: { retrain: minilm-ag_news, attack: scalpel }
  minilm-sst2-adv-tpgd: { retrain: minilm-sst2, attack: tpgd, proxy: distilbert-sst2 }
  minilm-sst2-adv-scalpel: { retrain: minilm-sst2, attack: scalpel }

attacks:
  cwba: { method: cwba }
  tpgd: { method: tpgd, settings: { restarts: 10, prune: false } }
  scalpel: { method: scalpel }
  charmer: { method: charmer, row_share: 0.2 }
  deepwordbug: { method: deepwordbug }
  zeroe: { method: zeroe }
  textfooler: { method: textfooler }
  bert-attack: { method: bert-attack }
  bae: { method: bae }
  pwws: { method: pwws }
  pso: { method: pso, row_share: 0.4, budget: { max_queries: 4000 } } # a failure takes hours uncapped
  gbda: { method: gbda, row_share: 0.2 }
