# The reference study: the `small` preset on five datasets. docs/reference-study.md describes the samples and the results.
preset: small
datasets: [funsd, cord, wildreceipt, rvl_cdip, doclaynet]
threads: 1
dataset_settings:
  doclaynet: {validation_share: 0.15}  # the sample has only 72 pages
report: {show_documents: false}
