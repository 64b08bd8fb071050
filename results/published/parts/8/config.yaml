# Written by the target `publish`. `only` lists the runs that have records here.
standalone: true
results: results/rerun
label: CPU run. The notes name each victim, and each search that was shortened.
shard_rows: 60
threads: half
readers: {folder: ratings/cpu}
tables: [cwba_table1, cwba_table5, cwba_table7]
stand_ins:
  names: {bert: minilm, roberta: distilroberta, xlnet: distilcased, bert-mnli: deberta-mnli, roberta-mnli: robertalarge-mnli,
    albert-mnli: debertabase-mnli, xlnet-mnli: debertasmall-mnli}
  proxies: {bert: distilbert, bert-mnli: distilbert-mnli}
  columns: {use_similarity: similarity, use_similar_success: similar_success}
  random_rows: true
row_shares: {sst2/minilm-sst2/charmer: 1, '*/charmer': 0, ag_news/*@train: 0.2, sst2/*@train: 0.2, '*@train': 0.5,
  ag_news/bertbase-*: 0.41, sst2/bertbase-*: 0.4, conll2003/*/cwba-full*: 0.125, mnli/*: 1, dbpedia/*: 1,
  yelp/*: 1, imdb/*: 1, '*~*': 0.25, '*-adv-*': 0.25, '*+distilbert-imdb': 0.25, '*+distilbert-amazon': 0.25,
  ag_news/*+*: 0.25, ag_news/*/p*: 0.25, '*/minilm-*': 1, '*': 0.25}
metrics: {languagetool: local, similarity: sentence-transformers/all-MiniLM-L6-v2, reader: google/flan-t5-base}
datasets:
  sst2: {task: text, train: ../shared/data/sst2/train.parquet, test: ../shared/data/sst2/test.parquet,
    rows: 125, attacked_train_rows: 300}
  mnli: {task: pair, train: ../shared/data/mnli/train.parquet, test: ../shared/data/mnli/test.parquet,
    rows: 30}
  ag_news: {task: text, train: ../shared/data/ag_news/train.parquet, test: ../shared/data/ag_news/test.parquet,
    rows: 120, attacked_train_rows: 200}
  dbpedia: {task: text, train: ../shared/data/dbpedia/train.parquet, test: ../shared/data/dbpedia/test.parquet,
    rows: 30}
  yelp: {task: text, train: ../shared/data/yelp/train.parquet, test: ../shared/data/yelp/test.parquet,
    rows: 25, max_words: 100}
  imdb: {task: text, train: ../shared/data/imdb/train.parquet, test: ../shared/data/imdb/test.parquet,
    rows: 25, max_words: 100}
  amazon: {task: text, train: ../shared/data/amazon/train.parquet, test: ../shared/data/amazon/test.parquet,
    max_words: 100}
  atis: {task: tagging, train: ../shared/data/atis/train.parquet, test: ../shared/data/atis/test.parquet,
    rows: 76, attacked_train_rows: 200}
  atis_more: {task: tagging, train: ../shared/data/atis/train.parquet, test: ../shared/data/atis/test.parquet,
    rows: 76, attacked_train_rows: 600}
  snips: {task: tagging, train: ../shared/data/snips/train.parquet, test: ../shared/data/snips/test.parquet,
    rows: 92}
  conll2003: {task: tagging, train: ../shared/data/conll2003/train.parquet, test: ../shared/data/conll2003/test.parquet,
    rows: 135}
  ontonotes: {task: tagging, train: ../shared/data/ontonotes/train.parquet, test: ../shared/data/ontonotes/test.parquet,
    rows: 230}
models:
  minilm-sst2: {base: sentence-transformers/all-MiniLM-L6-v2, data: sst2}
  minilm-ag_news:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: ag_news
    training: {max_length: 96}
  minilm-dbpedia:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: dbpedia
    training: {max_length: 96}
  minilm-yelp: {base: sentence-transformers/all-MiniLM-L6-v2, data: yelp}
  minilm-imdb: {base: sentence-transformers/all-MiniLM-L6-v2, data: imdb}
  minilm-atis: {base: sentence-transformers/all-MiniLM-L6-v2, data: atis}
  minilm-atis_more: {base: sentence-transformers/all-MiniLM-L6-v2, data: atis_more}
  minilm-snips:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: snips
    training: {epochs: 2, batch_size: 32}
  minilm-conll2003:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: conll2003
    training: {epochs: 2, batch_size: 32}
  minilm-ontonotes: {base: sentence-transformers/all-MiniLM-L6-v2, data: ontonotes}
  deberta-mnli: {checkpoint: cross-encoder/nli-deberta-v3-xsmall}
  debertasmall-mnli: {checkpoint: cross-encoder/nli-deberta-v3-small}
  debertabase-mnli: {checkpoint: cross-encoder/nli-deberta-v3-base}
  robertalarge-mnli: {checkpoint: FacebookAI/roberta-large-mnli}
  distilroberta-sst2:
    base: distilbert/distilroberta-base
    data: sst2
    training: {epochs: 2}
  distilroberta-ag_news:
    base: distilbert/distilroberta-base
    data: ag_news
    training: {epochs: 2, max_length: 96}
  distilroberta-yelp:
    base: distilbert/distilroberta-base
    data: yelp
    training: {epochs: 1}
  distilroberta-atis:
    base: distilbert/distilroberta-base
    data: atis
    training: {epochs: 2}
  distilroberta-ontonotes:
    base: distilbert/distilroberta-base
    data: ontonotes
    training: {epochs: 2}
  albert-sst2:
    base: albert/albert-base-v2
    data: sst2
    training: {epochs: 2}
  albert-ag_news:
    base: albert/albert-base-v2
    data: ag_news
    training: {epochs: 2, max_length: 96}
  albert-yelp:
    base: albert/albert-base-v2
    data: yelp
    training: {epochs: 1}
  albert-atis:
    base: albert/albert-base-v2
    data: atis
    training: {epochs: 2}
  albert-ontonotes:
    base: albert/albert-base-v2
    data: ontonotes
    training: {epochs: 2}
  distilcased-sst2:
    base: distilbert/distilbert-base-cased
    data: sst2
    training: {epochs: 2}
  distilcased-ag_news:
    base: distilbert/distilbert-base-cased
    data: ag_news
    training: {epochs: 2, max_length: 96}
  distilcased-yelp:
    base: distilbert/distilbert-base-cased
    data: yelp
    training: {epochs: 1}
  distilcased-atis:
    base: distilbert/distilbert-base-cased
    data: atis
    training: {epochs: 2}
  distilcased-ontonotes:
    base: distilbert/distilbert-base-cased
    data: ontonotes
    training: {epochs: 2}
  distilbert-sst2: {checkpoint: distilbert/distilbert-base-uncased-finetuned-sst-2-english}
  distilbert-ag_news:
    base: distilbert/distilbert-base-uncased
    data: ag_news
    training: {epochs: 2, max_length: 96}
  distilbert-mnli: {base: distilbert/distilbert-base-uncased, data: mnli}
  distilbert-imdb:
    base: distilbert/distilbert-base-uncased
    data: imdb
    training: {epochs: 1}
  distilbert-amazon:
    base: distilbert/distilbert-base-uncased
    data: amazon
    training: {epochs: 1}
  bertbase-ag_news:
    base: google-bert/bert-base-uncased
    data: ag_news
    training: {epochs: 2, max_length: 96}
  bertbase-conll2003:
    base: google-bert/bert-base-uncased
    data: conll2003
    training: {epochs: 1}
  bertbase-sst2:
    base: google-bert/bert-base-uncased
    data: sst2
    training: {epochs: 2}
  minilm-atis-adv-cwba: {retrain: minilm-atis, attack: cwba}
  minilm-atis_more-adv-cwba: {retrain: minilm-atis_more, attack: cwba}
  minilm-atis-adv-scalpel: {retrain: minilm-atis, attack: scalpel}
  minilm-ag_news-adv-cwba: {retrain: minilm-ag_news, attack: cwba}
  minilm-ag_news-adv-scalpel: {retrain: minilm-ag_news, attack: scalpel}
  minilm-sst2-adv-tpgd: {retrain: minilm-sst2, attack: tpgd, proxy: distilbert-sst2}
  minilm-sst2-adv-scalpel: {retrain: minilm-sst2, attack: scalpel}
attacks:
  cwba:
    method: cwba
    settings: {preset: paper, steps: 100, step_samples: 1}
  tpgd:
    method: tpgd
    settings: {preset: paper, restarts: 20, pilot_rows: 16}
    by_data:
      ag_news: {step_size: 10, mean_length: 48.8, steps: 15, min_similarity: 0.5, stop_similarity: 0.85}
  gbda:
    method: gbda
    settings: {preset: paper, samples: 1, idf_data: train}
  cwba-full:
    method: cwba
    settings: {preset: paper}
  tpgd-full:
    method: tpgd
    settings: {preset: paper, layer: 10}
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
  cwba-15-words:
    method: cwba
    settings:
      preset: paper
      word_counts: [15]
  cwba-30-words:
    method: cwba
    settings:
      preset: paper
      word_counts: [30]
  cwba-tuned: {method: cwba}
  tpgd-tuned: {method: tpgd}
  scalpel: {method: scalpel}
  charmer: {method: charmer}
  deepwordbug: {method: deepwordbug}
  zeroe: {method: zeroe}
  textfooler: {method: textfooler}
  bert-attack: {method: bert-attack}
  bae: {method: bae}
  pwws: {method: pwws}
  pso:
    method: pso
    settings: {max_texts: 6000}
    by_data:
      ag_news: {max_texts: 1500}
      mnli: {max_texts: 1500}
only: [yelp/minilm-yelp/bae, yelp/minilm-yelp/bert-attack, yelp/minilm-yelp/cwba, yelp/minilm-yelp/cwba-tuned,
  yelp/minilm-yelp/deepwordbug, yelp/minilm-yelp/gbda, yelp/minilm-yelp/scalpel, yelp/minilm-yelp/textfooler]
published: results/published/parts/8
