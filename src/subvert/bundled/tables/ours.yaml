# Figures that neither paper has. They need no run beyond those of CWBA's Tables 1 and 2.

- name: success_by_budget
  title: Success against budget
  note: >-
    What each search had broken by the time it had done so many passes' work, or within so many
    edits. The searches did not know of these budgets.
  kind: budget
  runs: &main_runs
    - data: ag_news
      victim: bert-ag_news
      runs:
        - { attack: scalpel }
        - { attack: cwba }
        - { attack: cwba-tuned }
        - { attack: deepwordbug }
        - { attack: charmer }
        - { attack: textfooler }
        - { attack: bert-attack }
        - { attack: bae }
        - { attack: gbda }
    - data: conll2003
      victim: bert-conll2003
      runs:
        - { attack: scalpel }
        - { attack: cwba }
        - { attack: cwba-tuned }
        - { attack: deepwordbug }
        - { attack: zeroe }

- name: meaning_kept
  title: Meaning-kept beside raw success
  note: The meaning check is automatic, and no person has rated these texts.
  kind: bars
  columns: [success, meaning_kept_success]
  runs: *main_runs
