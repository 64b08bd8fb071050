# The papers' own set-up: their data sets from the hub, their victims, settings and metrics.
#   snakemake --profile workflow/profiles/local --configfile workflow/presets/paper.yaml
# It needs GPUs, and the extras `use` and `languagetool`. docs/reproduction.md estimates its cost, and
# lists what the papers leave open.

standalone: true
results: results/paper
label: The papers' set-up.
shard_rows: 1000 # a job's batches come from its own rows, and fewer would leave a GPU idle
hardware: { device: cuda }
readers: { folder: ratings/paper }

tables: [cwba, tpgd, ours]

stand_ins:
  by_table:
    cwba_table3: { albert: albert_v1 } # CWBA's authors have the first ALBERT, and T-PGD's the second

metrics:
  use: use
  languagetool: local
  reader: google/flan-t5-base

datasets:
  sst2:
    task: text
    train: SetFit/sst2 # whole sentences: the paper's 7,000 and 1,800
    test: SetFit/sst2
    rows: 1000
    columns: { text: text, label: label }
    label_names: [negative, positive]
    attacked_train_rows: 6920
  mnli:
    task: pair
    train: nyu-mll/multi_nli
    test: nyu-mll/multi_nli
    rows: 1000
    test_split: validation_mismatched
    label_names: [entailment, neutral, contradiction]
  ag_news:
    task: text
    train: fancyzhx/ag_news
    test: fancyzhx/ag_news
    rows: 1000
    note: The hub's ag_news has four times the rows that T-PGD's paper gives.
    label_names: [World, Sports, Business, Sci/Tech]
    attacked_train_rows: 5000
  yelp:
    task: text
    train: fancyzhx/yelp_polarity
    test: fancyzhx/yelp_polarity
    rows: 1000
    label_names: [negative, positive]
  imdb:
    task: text
    train: stanfordnlp/imdb
    test: stanfordnlp/imdb
    rows: 1000
    label_names: [negative, positive]
  amazon:
    task: text
    train: fancyzhx/amazon_polarity
    test: fancyzhx/amazon_polarity
    columns: { text: content }
    label_names: [negative, positive]
  dbpedia:
    task: text
    train: fancyzhx/dbpedia_14
    test: fancyzhx/dbpedia_14
    rows: 1000
    columns: { text: content }
    label_names:
      [Company, EducationalInstitution, Artist, Athlete, OfficeHolder, MeanOfTransportation,
       Building, NaturalPlace, Village, Animal, Plant, Album, Film, WrittenWork]
  atis:
    task: tagging
    train: tuetschek/atis
    test: tuetschek/atis
    rows: 1000
    columns: { tokens: text, tags: slots }
    attacked_train_rows: 5000
  snips:
    task: tagging
    train: bkonkle/snips-joint-intent
    test: bkonkle/snips-joint-intent
    rows: 1000
    columns: { tokens: input, tags: slots }
  conll2003:
    task: tagging
    train: lhoestq/conll2003
    test: lhoestq/conll2003
    rows: 1000
    label_names: [O, B-PER, I-PER, B-ORG, I-ORG, B-LOC, I-LOC, B-MISC, I-MISC]
  ontonotes:
    task: tagging
    train: tner/ontonotes5
    test: tner/ontonotes5
    rows: 1000
    revision: refs/convert/parquet
    label_names:
      [O, B-CARDINAL, B-DATE, I-DATE, B-PERSON, I-PERSON, B-NORP, B-GPE, I-GPE, B-LAW, I-LAW, B-ORG,
       I-ORG, B-PERCENT, I-PERCENT, B-ORDINAL, B-MONEY, I-MONEY, B-WORK_OF_ART, I-WORK_OF_ART,
       B-FAC, B-TIME, I-CARDINAL, B-LOC, B-QUANTITY, I-QUANTITY, I-NORP, I-LOC, B-PRODUCT, I-TIME,
       B-EVENT, I-EVENT, I-FAC, B-LANGUAGE, I-PRODUCT, I-ORDINAL, I-LANGUAGE]

# BERT is also T-PGD's proxy. As in its authors' runs, a BERT victim is then the proxy's own
# checkpoint, and the tables say so.
models:
  bert-sst2: { base: &bert google-bert/bert-base-uncased, data: sst2 }
  bert-mnli: { base: *bert, data: mnli }
  bert-ag_news: { base: *bert, data: ag_news }
  bert-yelp: { base: *bert, data: yelp, training: &reviews { epochs: 1, keep_max_length: true } }
  bert-imdb: { base: *bert, data: imdb, training: { keep_max_length: true } }
  bert-amazon: { base: *bert, data: amazon, training: { limit: 200000, epochs: 1 } }
  bert-dbpedia: { base: *bert, data: dbpedia, training: { epochs: 1 } }
  bert-atis: { base: *bert, data: atis }
  bert-snips: { base: *bert, data: snips }
  bert-conll2003: { base: *bert, data: conll2003 }
  bert-ontonotes: { base: *bert, data: ontonotes }

  roberta-sst2: { base: &roberta FacebookAI/roberta-base, data: sst2 }
  roberta-mnli: { base: *roberta, data: mnli }
  roberta-ag_news: { base: *roberta, data: ag_news }
  roberta-yelp: { base: *roberta, data: yelp, training: *reviews }
  roberta-atis: { base: *roberta, data: atis }
  roberta-ontonotes: { base: *roberta, data: ontonotes }

  albert-sst2: { base: &albert albert/albert-base-v2, data: sst2 }
  albert-mnli: { base: *albert, data: mnli }
  albert-ag_news: { base: *albert, data: ag_news }
  albert_v1-ag_news: { base: &albert_v1 albert/albert-base-v1, data: ag_news }
  albert_v1-yelp: { base: *albert_v1, data: yelp, training: *reviews }
  albert_v1-atis: { base: *albert_v1, data: atis }
  albert_v1-ontonotes: { base: *albert_v1, data: ontonotes }

  # This repository appears to have only pickled weights. If so, the first start stops and prints a
  # line that converts them. Run it, and put the new folder after `&xlnet`.
  xlnet-sst2: { base: &xlnet xlnet/xlnet-base-cased, data: sst2 }
  xlnet-mnli: { base: *xlnet, data: mnli }
  xlnet-ag_news: { base: *xlnet, data: ag_news }
  xlnet-yelp: { base: *xlnet, data: yelp, training: *reviews }
  xlnet-atis: { base: *xlnet, data: atis }
  xlnet-ontonotes: { base: *xlnet, data: ontonotes }

  bert-atis-adv-cwba: { retrain: bert-atis, attack: cwba }
  bert-atis-adv-scalpel: { retrain: bert-atis, attack: scalpel }
  bert-ag_news-adv-cwba: { retrain: bert-ag_news, attack: cwba }
  bert-ag_news-adv-scalpel: { retrain: bert-ag_news, attack: scalpel }
  bert-sst2-adv-tpgd: { retrain: bert-sst2, attack: tpgd, proxy: bert-sst2 }
  bert-sst2-adv-scalpel: { retrain: bert-sst2, attack: scalpel }

attacks:
  cwba: { method: cwba, settings: { preset: paper } }
  tpgd:
    method: tpgd
    settings: { preset: paper, encoder: use }
    by_data: # the layers are the paper's, and the rest its authors' code's
      sst2: { layer: 10 }
      mnli: { layer: 11 }
      ag_news:
        { layer: 7, step_size: 10, mean_length: 48.8, restarts: 150, steps: 15, min_similarity: 0.5,
          stop_similarity: 0.85 }
  cwba-tuned: { method: cwba }
  tpgd-tuned: { method: tpgd }
  gbda:
    method: gbda
    settings: { preset: paper, idf_data: train }
  textfooler: { method: textfooler, settings: { encoder: use } }
  bae: { method: bae, settings: { encoder: use } }
  bert-attack: { method: bert-attack }
  pwws: { method: pwws }
  pso: { method: pso }
  deepwordbug: { method: deepwordbug }
  zeroe: { method: zeroe }
  scalpel: { method: scalpel }
  charmer: { method: charmer, by_data: { ag_news: { rounds: 20 } } }
