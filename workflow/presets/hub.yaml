# The rows of cpu.yaml, picked out of the public data sets. Give this file after the other:
#   snakemake --cores all --configfile workflow/presets/cpu.yaml workflow/presets/hub.yaml
# It also goes after a published config. The run says how many of the rows it found.

datasets:
  sst2:
    digests: results/published/rows/sst2
    train: SetFit/sst2
    test: SetFit/sst2
    test_split: validation
    columns: { text: text, label: label }
    label_names: [negative, positive]
  mnli:
    digests: results/published/rows/mnli
    train: nyu-mll/multi_nli
    test: nyu-mll/multi_nli
    test_split: validation_mismatched
    label_names: [entailment, neutral, contradiction]
  ag_news:
    digests: results/published/rows/ag_news
    train: fancyzhx/ag_news
    test: fancyzhx/ag_news
    label_names: [World, Sports, Business, Sci/Tech]
  dbpedia:
    digests: results/published/rows/dbpedia
    train: fancyzhx/dbpedia_14
    test: fancyzhx/dbpedia_14
    columns: { text: content }
    label_names:
      [Company, EducationalInstitution, Artist, Athlete, OfficeHolder, MeanOfTransportation,
       Building, NaturalPlace, Village, Animal, Plant, Album, Film, WrittenWork]
  yelp: # our training rows are from the five-class set, so only some will be found
    digests: results/published/rows/yelp
    train: fancyzhx/yelp_polarity
    test: fancyzhx/yelp_polarity
    label_names: [negative, positive]
  imdb:
    digests: results/published/rows/imdb
    train: stanfordnlp/imdb
    test: stanfordnlp/imdb
    label_names: [negative, positive]
  amazon: # our rows are from the five-class set, so only some will be found
    digests: results/published/rows/amazon
    train: fancyzhx/amazon_polarity
    test: fancyzhx/amazon_polarity
    columns: { text: content }
    label_names: [negative, positive]
  atis: &atis
    digests: results/published/rows/atis
    train: tuetschek/atis
    test: tuetschek/atis
    columns: { tokens: text, tags: slots }
  atis_more: { <<: *atis, digests: results/published/rows/atis_more }
  snips:
    digests: results/published/rows/snips
    train: bkonkle/snips-joint-intent
    test: bkonkle/snips-joint-intent
    columns: { tokens: input, tags: slots }
  conll2003:
    digests: results/published/rows/conll2003
    train: lhoestq/conll2003
    test: lhoestq/conll2003
    label_names: [O, B-PER, I-PER, B-ORG, I-ORG, B-LOC, I-LOC, B-MISC, I-MISC]
  ontonotes:
    digests: results/published/rows/ontonotes
    train: tner/ontonotes5
    test: tner/ontonotes5
    train_split: validation
    revision: refs/convert/parquet
    label_names:
      [O, B-CARDINAL, B-DATE, I-DATE, B-PERSON, I-PERSON, B-NORP, B-GPE, I-GPE, B-LAW, I-LAW, B-ORG,
       I-ORG, B-PERCENT, I-PERCENT, B-ORDINAL, B-MONEY, I-MONEY, B-WORK_OF_ART, I-WORK_OF_ART,
       B-FAC, B-TIME, I-CARDINAL, B-LOC, B-QUANTITY, I-QUANTITY, I-NORP, I-LOC, B-PRODUCT, I-TIME,
       B-EVENT, I-EVENT, I-FAC, B-LANGUAGE, I-PRODUCT, I-ORDINAL, I-LANGUAGE]
