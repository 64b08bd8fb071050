# Snakemake reads this at every start, over any --profile. docs/workflow.md#reruns has the rule.

rerun-triggers: [input, params, mtime] # the code's fingerprint is among the params
rerun-incomplete: true
nolock: true # the workflow holds a lock that a kill releases
scheduler: greedy # the other one starts a solver for each decision
