# One machine with GPUs: snakemake --workflow-profile workstation --cores N
# Without a GPU that works, the study does not start.
resources:
  gpu: 2  # your cards, times the study's `jobs_per_gpu` (2 by default)
set-resources:
  train: &gpu {device: cuda}
  pretrain: *gpu

retries: 1
keep-going: true
rerun-incomplete: true
show-failed-logs: true
rerun-triggers: [mtime, params]
scheduler: greedy
nolock: true
