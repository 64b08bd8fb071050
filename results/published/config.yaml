# Written by the target `publish`. `only` lists the runs that have records here.
standalone: true
results: results/rerun
label: CPU run, with few rows. The notes name each victim, and each search that was shortened.
shard_rows: 60
threads: half
readers: {folder: ratings/cpu}
tables: [cwba, tpgd, ours, headline, check_tpgd_ag_news, check_cwba_ag_news, check_cwba_losses, check_retraining,
  check_negators]
stand_ins:
  names: {bert: minilm, roberta: distilroberta, xlnet: distilcased}
  proxies: {bert: distilbert}
  columns: {use_similarity: similarity, use_similar_success: similar_success}
  random_rows: true
row_shares: {sst2/minilm-sst2/charmer: 1, '*/charmer': 0, '*/bertbase-ag_news/*': 0.2, '*/bertbase-sst2/*': 1,
  '*/cwba-full*': 0.25, mnli/*: 0.5, ag_news/*@train: 0.2, sst2/*@train: 0.2, '*@train': 0.5, ag_news/*-adv-*: 0.25,
  '*-adv-*': 0.5, ag_news/*/cwba~*: 0.25, '*/minilm-*~*': 0.5, ag_news/*~*: 0.5, '*~*': 0.25, '*+distilbert-imdb': 0.5,
  '*+distilbert-amazon': 0.5, ag_news/minilm-*+*: 0.25, ag_news/minilm-*/p*: 0.25, dbpedia/*/cwba*: 0.25,
  dbpedia/*/bae: 0.25, yelp/minilm-*: 0.5, imdb/*: 0.5, '*/minilm-*': 1, sst2/*: 0.5, ag_news/albert-*: 0.125,
  ag_news/*: 0.25, yelp/*: 0.15, '*': 0.25}
metrics: {languagetool: local, similarity: sentence-transformers/all-MiniLM-L6-v2, reader: google/flan-t5-base}
datasets:
  sst2: {task: text, train: ../shared/data/sst2/train.parquet, test: ../shared/data/sst2/test.parquet,
    rows: 40, attacked_train_rows: 300}
  mnli: {task: pair, train: ../shared/data/mnli/train.parquet, test: ../shared/data/mnli/test.parquet,
    rows: 40}
  ag_news: {task: text, train: ../shared/data/ag_news/train.parquet, test: ../shared/data/ag_news/test.parquet,
    rows: 40, evaluated_rows: 1000, attacked_train_rows: 200}
  dbpedia: {task: text, train: ../shared/data/dbpedia/train.parquet, test: ../shared/data/dbpedia/test.parquet,
    rows: 40}
  yelp: {task: text, train: ../shared/data/yelp/train.parquet, test: ../shared/data/yelp/test.parquet,
    rows: 20, max_words: 100}
  imdb: {task: text, train: ../shared/data/imdb/train.parquet, test: ../shared/data/imdb/test.parquet,
    rows: 20, max_words: 100}
  amazon: {task: text, train: ../shared/data/amazon/train.parquet, test: ../shared/data/amazon/test.parquet,
    max_words: 100}
  atis: {task: tagging, train: ../shared/data/atis/train.parquet, test: ../shared/data/atis/test.parquet,
    rows: 34, attacked_train_rows: 200}
  atis_more: {task: tagging, train: ../shared/data/atis/train.parquet, test: ../shared/data/atis/test.parquet,
    rows: 34, attacked_train_rows: 600}
  snips: {task: tagging, train: ../shared/data/snips/train.parquet, test: ../shared/data/snips/test.parquet,
    rows: 40}
  conll2003: {task: tagging, train: ../shared/data/conll2003/train.parquet, test: ../shared/data/conll2003/test.parquet,
    rows: 60}
  ontonotes: {task: tagging, train: ../shared/data/ontonotes/train.parquet, test: ../shared/data/ontonotes/test.parquet,
    rows: 70}
models:
  minilm-sst2:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: sst2
    training: {limit: 4000, epochs: 2}
  minilm-mnli: {base: sentence-transformers/all-MiniLM-L6-v2, data: mnli}
  minilm-ag_news:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: ag_news
    training: {limit: 3000, epochs: 1, max_length: 96}
  minilm-dbpedia:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: dbpedia
    training: {epochs: 2, max_length: 96}
  minilm-yelp:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: yelp
    training: {epochs: 1}
  minilm-imdb:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: imdb
    training: {epochs: 2}
  minilm-atis:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: atis
    training: {limit: 2000, epochs: 4}
  minilm-atis_more:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: atis_more
    training: {limit: 2000, epochs: 4}
  minilm-snips:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: snips
    training: {limit: 4000, epochs: 3}
  minilm-conll2003:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: conll2003
    training: {limit: 4000, epochs: 2}
  minilm-ontonotes:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: ontonotes
    training: {epochs: 3}
  distilroberta-sst2:
    base: distilbert/distilroberta-base
    data: sst2
    training: {limit: 4000, epochs: 2}
  distilroberta-mnli:
    base: distilbert/distilroberta-base
    data: mnli
    training: {limit: 3000, epochs: 1}
  distilroberta-ag_news:
    base: distilbert/distilroberta-base
    data: ag_news
    training: {limit: 1000, epochs: 1, max_length: 64}
  distilroberta-yelp:
    base: distilbert/distilroberta-base
    data: yelp
    training: {limit: 640, epochs: 1, batch_size: 8}
  distilroberta-atis:
    base: distilbert/distilroberta-base
    data: atis
    training: {limit: 2400, epochs: 1}
  distilroberta-ontonotes:
    base: distilbert/distilroberta-base
    data: ontonotes
    training: {limit: 2400, epochs: 1}
  albert-sst2:
    base: albert/albert-base-v2
    data: sst2
    training: {limit: 2000, epochs: 1}
  albert-mnli:
    base: albert/albert-base-v2
    data: mnli
    training: {limit: 2000, epochs: 1}
  albert-ag_news:
    base: albert/albert-base-v2
    data: ag_news
    training: {limit: 1000, epochs: 1, max_length: 64}
  albert-yelp:
    base: albert/albert-base-v2
    data: yelp
    training: {limit: 640, epochs: 1, batch_size: 8}
  albert-atis:
    base: albert/albert-base-v2
    data: atis
    training: {limit: 2400, epochs: 1}
  albert-ontonotes:
    base: albert/albert-base-v2
    data: ontonotes
    training: {limit: 2400, epochs: 1}
  distilcased-sst2:
    base: distilbert/distilbert-base-cased
    data: sst2
    training: {limit: 2000, epochs: 1}
  distilcased-mnli:
    base: distilbert/distilbert-base-cased
    data: mnli
    training: {limit: 3000, epochs: 1}
  distilcased-ag_news:
    base: distilbert/distilbert-base-cased
    data: ag_news
    training: {limit: 1000, epochs: 1, max_length: 64}
  distilcased-yelp:
    base: distilbert/distilbert-base-cased
    data: yelp
    training: {limit: 640, epochs: 1, batch_size: 8}
  distilcased-atis:
    base: distilbert/distilbert-base-cased
    data: atis
    training: {limit: 2400, epochs: 1}
  distilcased-ontonotes:
    base: distilbert/distilbert-base-cased
    data: ontonotes
    training: {limit: 2400, epochs: 1}
  distilbert-sst2: {checkpoint: distilbert/distilbert-base-uncased-finetuned-sst-2-english}
  distilbert-ag_news:
    base: distilbert/distilbert-base-uncased
    data: ag_news
    training: {limit: 1500, epochs: 1, max_length: 64}
  distilbert-mnli:
    base: distilbert/distilbert-base-uncased
    data: mnli
    training: {limit: 3000, epochs: 1}
  distilbert-imdb:
    base: distilbert/distilbert-base-uncased
    data: imdb
    training: {limit: 640, epochs: 1, batch_size: 8}
  distilbert-amazon:
    base: distilbert/distilbert-base-uncased
    data: amazon
    training: {limit: 640, epochs: 1, batch_size: 8}
  bertbase-ag_news:
    base: google-bert/bert-base-uncased
    data: ag_news
    training: {limit: 1000, epochs: 1, max_length: 64}
  bertbase-conll2003:
    base: google-bert/bert-base-uncased
    data: conll2003
    training: {limit: 3000, epochs: 1}
  bertbase-sst2:
    base: google-bert/bert-base-uncased
    data: sst2
    training: {limit: 3000, epochs: 1}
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
    title: T-PGD (earlier version)
    note: The earlier version of T-PGD had no dropout, and its reconstruction loss asked for the original
      piece where the authors' asks for the mask. That held it back on MNLI. Today's code gives other
      figures.
    settings: {preset: paper, restarts: 20, pilot_rows: 16}
    by_data:
      ag_news: {step_size: 10, mean_length: 48.8, steps: 15, min_similarity: 0.5, stop_similarity: 0.85}
  cwba-full:
    method: cwba
    settings: {preset: paper}
  tpgd-full:
    method: tpgd
    title: T-PGD (earlier version)
    note: The earlier version of T-PGD had no dropout, and its reconstruction loss asked for the original
      piece where the authors' asks for the mask. That held it back on MNLI. Today's code gives other
      figures.
    settings: {preset: paper, layer: 10}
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
  charmer: {method: charmer, row_share: 0.5}
  deepwordbug: {method: deepwordbug}
  zeroe: {method: zeroe}
  textfooler: {method: textfooler}
  bert-attack: {method: bert-attack}
  bae: {method: bae}
  pwws: {method: pwws}
  pso:
    method: pso
    row_share: 0.5
    settings: {max_texts: 6000}
    by_data:
      ag_news: {max_texts: 1500}
      mnli: {max_texts: 1500}
only: [ag_news/albert-ag_news/, ag_news/albert-ag_news/bert-attack, ag_news/albert-ag_news/cwba, ag_news/albert-ag_news/pso,
  ag_news/albert-ag_news/pwws, ag_news/albert-ag_news/scalpel+distilbert-ag_news, ag_news/albert-ag_news/textfooler,
  ag_news/albert-ag_news/tpgd+distilbert-ag_news, ag_news/bertbase-ag_news/cwba-15-words~lambda_length_0.0~lambda_visual_0.0,
  ag_news/bertbase-ag_news/cwba-30-words, ag_news/bertbase-ag_news/cwba-full, ag_news/bertbase-ag_news/cwba-tuned,
  ag_news/distilbert-ag_news/tpgd-tuned~restarts_10+distilbert-ag_news, ag_news/distilcased-ag_news/,
  ag_news/distilcased-ag_news/bert-attack, ag_news/distilcased-ag_news/cwba, ag_news/distilcased-ag_news/pso,
  ag_news/distilcased-ag_news/pwws, ag_news/distilcased-ag_news/scalpel+distilbert-ag_news, ag_news/distilcased-ag_news/textfooler,
  ag_news/distilcased-ag_news/tpgd+distilbert-ag_news, ag_news/distilroberta-ag_news/, ag_news/distilroberta-ag_news/bert-attack,
  ag_news/distilroberta-ag_news/cwba, ag_news/distilroberta-ag_news/pso, ag_news/distilroberta-ag_news/pwws,
  ag_news/distilroberta-ag_news/scalpel+distilbert-ag_news, ag_news/distilroberta-ag_news/textfooler,
  ag_news/distilroberta-ag_news/tpgd+distilbert-ag_news, ag_news/minilm-ag_news-adv-cwba/cwba, ag_news/minilm-ag_news-adv-cwba/deepwordbug,
  ag_news/minilm-ag_news-adv-cwba/scalpel, ag_news/minilm-ag_news/, ag_news/minilm-ag_news/bae, ag_news/minilm-ag_news/bert-attack,
  ag_news/minilm-ag_news/cwba, ag_news/minilm-ag_news/cwba-tuned, ag_news/minilm-ag_news/cwba~lambda_length_0.0,
  ag_news/minilm-ag_news/cwba~lambda_length_0.0~lambda_visual_0.0, ag_news/minilm-ag_news/cwba~lambda_visual_0.0,
  ag_news/minilm-ag_news/cwba~word_selection_random, ag_news/minilm-ag_news/deepwordbug, ag_news/minilm-ag_news/pso,
  ag_news/minilm-ag_news/pwws, ag_news/minilm-ag_news/scalpel, ag_news/minilm-ag_news/scalpel+distilbert-ag_news,
  ag_news/minilm-ag_news/textfooler, ag_news/minilm-ag_news/tpgd+distilbert-ag_news, ag_news/minilm-ag_news/tpgd-tuned~min_similarity_0.5~restarts_10+distilbert-ag_news,
  ag_news/minilm-ag_news/tpgd-tuned~restarts_10+distilbert-ag_news, ag_news/minilm-ag_news/tpgd-tuned~restarts_150~steps_15+distilbert-ag_news,
  atis/albert-atis/cwba, atis/distilcased-atis/cwba, atis/distilroberta-atis/cwba, atis/minilm-atis-adv-cwba/cwba,
  atis/minilm-atis-adv-cwba/cwba-tuned, atis/minilm-atis-adv-cwba/deepwordbug, atis/minilm-atis-adv-cwba/scalpel,
  atis/minilm-atis-adv-cwba/zeroe, atis/minilm-atis-adv-scalpel/cwba, atis/minilm-atis-adv-scalpel/deepwordbug,
  atis/minilm-atis-adv-scalpel/scalpel, atis/minilm-atis-adv-scalpel/zeroe, atis/minilm-atis/cwba, atis/minilm-atis/cwba~lambda_length_0.0,
  atis/minilm-atis/cwba~lambda_length_0.1, atis/minilm-atis/cwba~lambda_length_0.1~lambda_visual_0.0,
  atis/minilm-atis/cwba~lambda_length_0.1~lambda_visual_0.5, atis/minilm-atis/cwba~lambda_length_0.1~lambda_visual_2.0,
  atis/minilm-atis/cwba~lambda_length_0.5, atis/minilm-atis/deepwordbug, atis/minilm-atis/scalpel, atis/minilm-atis/zeroe,
  atis_more/minilm-atis_more-adv-cwba/cwba, conll2003/bertbase-conll2003/cwba-full, conll2003/minilm-conll2003/cwba,
  conll2003/minilm-conll2003/cwba-full, conll2003/minilm-conll2003/cwba-full~lambda_length_0.0~lambda_visual_0.0,
  conll2003/minilm-conll2003/cwba-tuned, conll2003/minilm-conll2003/cwba~lambda_length_0.0, conll2003/minilm-conll2003/cwba~lambda_length_0.0~lambda_visual_0.0,
  conll2003/minilm-conll2003/cwba~lambda_length_0.1, conll2003/minilm-conll2003/cwba~lambda_length_0.1~lambda_visual_0.0,
  conll2003/minilm-conll2003/cwba~lambda_length_0.1~lambda_visual_0.5, conll2003/minilm-conll2003/cwba~lambda_length_0.1~lambda_visual_2.0,
  conll2003/minilm-conll2003/cwba~lambda_length_0.5, conll2003/minilm-conll2003/cwba~lambda_visual_0.0,
  conll2003/minilm-conll2003/cwba~word_selection_random, conll2003/minilm-conll2003/deepwordbug, conll2003/minilm-conll2003/scalpel,
  conll2003/minilm-conll2003/zeroe, dbpedia/minilm-dbpedia/bae, dbpedia/minilm-dbpedia/bert-attack, dbpedia/minilm-dbpedia/cwba,
  dbpedia/minilm-dbpedia/cwba-tuned, dbpedia/minilm-dbpedia/deepwordbug, dbpedia/minilm-dbpedia/scalpel,
  dbpedia/minilm-dbpedia/textfooler, imdb/minilm-imdb/bae, imdb/minilm-imdb/bert-attack, imdb/minilm-imdb/cwba,
  imdb/minilm-imdb/cwba-tuned, imdb/minilm-imdb/deepwordbug, imdb/minilm-imdb/scalpel, imdb/minilm-imdb/textfooler,
  mnli/albert-mnli/, mnli/albert-mnli/bert-attack, mnli/albert-mnli/pso, mnli/albert-mnli/pwws, mnli/albert-mnli/scalpel+distilbert-mnli,
  mnli/albert-mnli/textfooler, mnli/albert-mnli/tpgd+distilbert-mnli, mnli/distilcased-mnli/, mnli/distilroberta-mnli/,
  mnli/distilroberta-mnli/bert-attack, mnli/distilroberta-mnli/pso, mnli/distilroberta-mnli/pwws, mnli/distilroberta-mnli/scalpel+distilbert-mnli,
  mnli/distilroberta-mnli/textfooler, mnli/distilroberta-mnli/tpgd+distilbert-mnli, mnli/minilm-mnli/,
  ontonotes/albert-ontonotes/cwba, ontonotes/distilcased-ontonotes/cwba, ontonotes/distilroberta-ontonotes/cwba,
  ontonotes/minilm-ontonotes/cwba, snips/minilm-snips/cwba, sst2/albert-sst2/, sst2/albert-sst2/bert-attack,
  sst2/albert-sst2/pso, sst2/albert-sst2/pwws, sst2/albert-sst2/scalpel+distilbert-sst2, sst2/albert-sst2/textfooler,
  sst2/albert-sst2/tpgd+distilbert-sst2, sst2/albert-sst2/tpgd~beta_0.0+distilbert-sst2, sst2/albert-sst2/tpgd~direction_random+distilbert-sst2,
  sst2/bertbase-sst2/tpgd-full+bertbase-sst2, sst2/minilm-sst2/tpgd+distilbert-amazon, sst2/minilm-sst2/tpgd+distilbert-imdb,
  sst2/minilm-sst2/tpgd+distilbert-sst2, yelp/albert-yelp/cwba, yelp/distilcased-yelp/cwba, yelp/distilroberta-yelp/cwba]
