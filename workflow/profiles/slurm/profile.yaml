# SLURM: snakemake --workflow-profile slurm

# Your site. Without these lines, jobs go to the default partition and account and take any GPU.
default-resources:
  # slurm_account: my-project
  # slurm_partition: cpu
  max_runtime: 720  # minutes; no job asks for more, and a longer run goes on in several jobs
  mem_mb: 2000
  runtime: 15
set-resources:
  train: &gpu
    # slurm_partition: gpu
    # gpu_model: a100
    # If the site takes --gres only, leave out gpu_model and use these two:
    # gpu: 0
    # gres: "gpu:a100:1"
    device: cuda
  pretrain: *gpu

executor: slurm
jobs: 50
local-cores: 2
retries: 2  # each with twice the memory and time; an attempt that reached a new checkpoint is not counted
latency-wait: 60
keep-going: true
rerun-incomplete: true
show-failed-logs: true
rerun-triggers: [mtime, params]
scheduler: greedy
