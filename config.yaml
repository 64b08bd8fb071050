# The default experiment: small models on the bundled sample. docs/workflow.md lists every key.

results: results
seed: 0
shard_rows: 25 # rows in one attack job
threads: 4 # for each job that runs a model

# These need only the model hub. docs/metrics.md adds USE, LanguageTool and Harper.
metrics:
  meaning: { model: cross-encoder/nli-MiniLM2-L6-H768 }
  similarity: sentence-transformers/all-MiniLM-L6-v2
  perplexity: openai-community/gpt2

# A source is a file, a hub data set or a bundled sample. `rows` test rows are attacked.
datasets:
  dbpedia: { task: text, train: "sample:dbpedia/train", test: "sample:dbpedia/test", rows: 25 }
  snips: { task: tagging, train: "sample:snips/train", test: "sample:snips/test", rows: 50 }

# A model is fine-tuned here (`base` and `data`), or given (`checkpoint`).
models:
  minilm-dbpedia:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: dbpedia
    training: { epochs: 2, max_length: 48 }
  minilm-snips:
    base: sentence-transformers/all-MiniLM-L6-v2
    data: snips
  distilbert-dbpedia: # T-PGD's proxy, which needs a base with a masked-LM head
    base: distilbert/distilbert-base-uncased
    data: dbpedia
    training: { limit: 800, epochs: 1, max_length: 48, learning_rate: 1.0e-4 }

# Named attacks. For a paper's own settings, add `preset: paper` under `settings`.
attacks:
  cwba:
    method: cwba
  tpgd:
    method: tpgd
    settings: { restarts: 8, pilot_rows: 8 }

# The runs follow from the tables, and a run that several tables show happens once.
tables:
  - name: sentence_attacks
    title: Character attacks on sentence classification
    note: A sample run. MiniLM stands in for the paper's BERT, on short DBpedia abstracts.
    columns:
      [clean_accuracy, accuracy_under_attack, success, meaning_kept_success, edit_distance,
       words_changed, similarity, queries, victim_passes]
    runs:
      - { data: dbpedia, victim: minilm-dbpedia, attack: cwba }

  - name: tagging_attacks
    title: Character attacks on tagging
    note: A sample run. MiniLM stands in for the paper's BERT. A target is one gold entity.
    columns:
      [clean_f1, f1_under_attack, success, meaning_kept_success, edit_distance, queries,
       victim_passes]
    runs:
      - { data: snips, victim: minilm-snips, attack: cwba }

  - name: label_only_attacks
    title: Label-only attacks through a proxy
    note: >-
      A sample run with capped restarts. MiniLM and DistilBERT stand in for the paper's victims
      and BERT proxy, DBpedia for its data sets, and MiniLM similarity for USE.
    columns:
      [clean_accuracy, success, meaning_kept_success, similarity, words_changed,
       mean_perplexity_change, median_perplexity_change, queries, victim_passes, proxy_passes]
    runs:
      - { data: dbpedia, victim: minilm-dbpedia, attack: tpgd, proxy: distilbert-dbpedia }
