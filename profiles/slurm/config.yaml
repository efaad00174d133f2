# snakemake --profile profiles/slurm, or docxeval run --profile slurm; docs/cluster.md has the details.
# Each rule states its own threads, mem_mb, runtime and gpu, which become --cpus-per-task, --mem, --time and --gpus.
executor: slurm
jobs: 100  # submitted at once
configfile: preset.yaml  # a `config` key here would be dropped whenever the command line has --config
retries: 2  # after a time limit or a lost node, a job goes on from its last finished document
latency-wait: 60  # seconds, for a shared file system
local-cores: 1
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
