# The default experiment: every table and figure of both papers, with small models on the bundled
# sample. docs/workflow.md lists every key, and workflow/presets/ has the two larger sizes.

results: results
label: Sample run, with small models and very few rows. The cpu and paper presets fill what is not run.
seed: 0
shard_rows: 100 # rows in one attack job
threads: half # of the cores, for each job that runs a model

# Sets of tables that come with subvert, and any of your own (docs/workflow.md). The runs follow
# from the tables, and a run that several tables show happens once.
tables: [cwba, tpgd, ours]

# Those sets use the papers' names, such as bert-ag_news. A row is filled if this file has its data,
# models and attack, under those names or under these.
stand_ins:
  names:
    { ag_news: dbpedia, sst2: dbpedia, atis: snips, conll2003: snips, ontonotes: snips,
      bert: minilm, roberta-sst2: distilbert-other_rows, roberta-ag_news: distilbert-other_rows }
  proxies: { bert: distilbert, imdb: other_rows }
  by_table:
    tpgd_table6: { xlnet: minilm }
    tpgd_table11: { xlnet: minilm }
    tpgd_figure5: { xlnet: minilm }
  columns: { use_similarity: similarity, use_similar_success: similar_success, languagetool_errors: null }
  caps: # the papers' methods, on small budgets
    cwba:
      settings: { preset: paper, steps: 20, step_samples: 1, glyphs: { width: 96, height: 32, font_size: 22 } }
    cwba-tuned: { settings: { steps: 10 } }
    tpgd: { settings: { preset: paper, restarts: 2, steps: 10, layer: 6, mean_length: 28 } }
    tpgd-tuned: { settings: { restarts: 3, layer: 6 } }
    scalpel: { settings: { rounds: 6, first_tries: 30, tries: 20 } }
    charmer: { settings: { positions: 5, rounds: 6 }, row_share: 0.25 }
    bert-attack: { budget: { max_queries: 200 } }
    bae: { budget: { max_queries: 100 }, row_share: 0.5 }
    pso: { budget: { max_queries: 1000 }, row_share: 0.5 }
    gbda: { settings: { preset: paper, steps: 30, samples: 2, transfer_draws: 100 }, row_share: 0.25 }
  random_rows: true # so that the two papers share their runs
only: ["*/minilm-*", "*/distilbert-other_rows/cwba", "*/distilbert-other_rows/"]
# Ablations, sweeps, and the other models take the first half of the rows.
row_shares: { "*~*": 0.5, "*other_rows*": 0.5, "*-adv-*": 0.5 }

# These need only the model hub. docs/metrics.md adds USE, LanguageTool and Harper.
metrics:
  meaning: { model: cross-encoder/nli-MiniLM2-L6-H768 }
  similarity: sentence-transformers/all-MiniLM-L6-v2
  perplexity: openai-community/gpt2
  reader: google/flan-t5-small

# A source is a file, a hub data set or a bundled sample. `rows` test rows are attacked.
datasets:
  dbpedia:
    task: text
    train: "sample:dbpedia/train"
    test: "sample:dbpedia/test"
    rows: 8
    attacked_train_rows: 8
    evaluated_rows: 200
    max_words: 20 # about as much as the victims train on
  snips:
    task: tagging
    train: "sample:snips/train"
    test: "sample:snips/test"
    rows: 8
    attacked_train_rows: 24

# A model is fine-tuned here (`base` and `data`), given (`checkpoint`), or trained anew with an
# attack's examples (`retrain`).
models:
  minilm-dbpedia:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: dbpedia
    training: { limit: 1000, epochs: 1, max_length: 32 }
  minilm-snips:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: snips
    training: { limit: 1200, epochs: 2, learning_rate: 6.0e-4 }
  distilbert-dbpedia: # the proxy, which needs a base with a masked-LM head
    base: distilbert/distilbert-base-uncased
    data: dbpedia
    training: &brief { limit: 480, epochs: 1, max_length: 28, learning_rate: 1.5e-4, batch_size: 12 }
  distilbert-other_rows: # a second proxy and victim, which shares no training row with the first
    base: distilbert/distilbert-base-uncased
    data: dbpedia
    skip_rows: 1000
    training: *brief
  minilm-snips-adv-cwba: { retrain: minilm-snips, attack: cwba }
  minilm-dbpedia-adv-tpgd: { retrain: minilm-dbpedia, attack: tpgd, proxy: distilbert-dbpedia }

# In the papers' tables, `stand_ins.caps` sets these up. An entry with settings of its own has no cap.
attacks:
  cwba: { method: cwba }
  tpgd: { method: tpgd }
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
  pso: { method: pso }
  gbda: { method: gbda }
