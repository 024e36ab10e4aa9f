# SLURM: snakemake --workflow-profile slurm

# Your site. Without these lines, jobs go to the default partition and account and take any GPU.
default-resources:
  # slurm_account: my-project
  # slurm_partition: cpu
  mem_mb: 2000
  runtime: 15
set-resources:
  train: &gpu
    # slurm_partition: gpu
    # gpu_model: a100
    device: cuda
  pretrain: *gpu

executor: slurm
jobs: 50
local-cores: 2
retries: 2  # each with twice the memory and time
latency-wait: 60
keep-going: true
rerun-incomplete: true
show-failed-logs: true
rerun-triggers: [mtime, params]
scheduler: greedy
