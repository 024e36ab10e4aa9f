# Any other scheduler: snakemake --workflow-profile generic

# Your site. `bench-submit` is a script of yours on PATH; docs/clusters.md shows one.
# It gets threads, megabytes, minutes, GPUs and then the job's script, and prints the job's id.
cluster-generic-submit-cmd: bench-submit {threads} {resources.mem_mb} {resources.runtime} {resources.gpu}
# cluster-generic-status-cmd: bench-job-status  # without it, a job that the scheduler kills is waited for forever
# cluster-generic-cancel-cmd: qdel

executor: cluster-generic
default-resources:
  gpu: 0
  max_runtime: 720  # minutes; no job asks for more, and a longer run goes on in several jobs
  mem_mb: 2000
  runtime: 15
set-resources:
  train: &gpu {device: cuda}
  pretrain: *gpu
jobs: 50
local-cores: 2
retries: 2  # each with twice the memory and time; an attempt that reached a new checkpoint is not counted
latency-wait: 60
keep-going: true
rerun-incomplete: true
show-failed-logs: true
rerun-triggers: [mtime, params]
scheduler: greedy
