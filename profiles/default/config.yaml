# Snakemake applies this to every run, and it overrides --profile, so it holds only what suits every machine.
rerun-incomplete: true  # a killed job runs again, and goes on from its last finished document
keep-going: true  # one failed job does not stop the other datasets and models
# Not code, since a rule's command holds the path of the interpreter; not input, since the params name all that matters.
rerun-triggers: [mtime, params]
