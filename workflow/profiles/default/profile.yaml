# One machine. Jobs that can use a GPU take one if there is one.
# This profile loads unless --workflow-profile names another. It would override a --profile key by key, so it sets no
# resources.
keep-going: true
rerun-incomplete: true
show-failed-logs: true
# A file's path is its identity, so neither a rule's text nor its environment may void it.
rerun-triggers: [mtime, params]
scheduler: greedy
# Each run locks its own folder, and that lock lapses when its process dies. Snakemake's would outlive a kill.
nolock: true
