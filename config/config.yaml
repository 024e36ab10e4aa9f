# The study `papers`: every table and figure of DisCo and JTCN, at the papers' settings but for one. It is meant for GPUs.
study: papers
threads: 4

experiments:
  - name: disco-table-1
    title: Cold bundles (DisCo, Table 1)
    datasets: [youshu, ifashion, meal]
    select: &paper {candidates: all}  # the papers' view; the default is `cold`, which cannot be gamed
    focus: disco
    models: [crosscbr, multicbr, cvae, clcrec, coheat, disco,
             random, popularity, overlap, overlap-bundles, overlap-counts, profile, ridge]
    stability: [coheat, disco]

  - name: disco-figure-2
    title: Content models on cold bundles (DisCo, Figure 2)
    datasets: [youshu, ifashion, meal]
    select: *paper
    focus: disco
    models: [dropoutnet, cb2cf, heater, gar, cvar, clcrec, ccfcrec, coheat, disco]

  - name: disco-ablations
    title: Ablations of DisCo (Table 2)
    datasets: [youshu, ifashion, meal]
    select: *paper
    ablation: true
    models: [disco, disco-no-graph, disco-no-disen, disco-no-kl, disco-paper]

  - name: cold-and-warm
    title: Cold beside mixed and warm splits
    datasets: [youshu, youshu-all, youshu-warm]
    select: *paper
    focus: disco
    models: [crosscbr, multicbr, coheat, disco, random, popularity, overlap, overlap-bundles, overlap-counts, profile, ridge]

  - name: split-seeds
    title: Other cold splits of Youshu
    datasets: [youshu]
    select: *paper
    split: random
    split_seeds: [0, 1, 2]
    focus: disco
    models: [coheat, disco, random, popularity, overlap, overlap-bundles, overlap-counts, profile, ridge]

  - name: jtcn-table-1
    title: Cold items (JTCN, Table 1)
    datasets: [citeulike, amazon]
    focus: jtcn
    models: [knn, fm, vbpr, llae, dropoutnet, jtcn, random, popularity, profile, ridge]

  - name: jtcn-ablations
    title: Ablations of JTCN
    datasets: [citeulike, amazon]
    ablation: true
    models: [jtcn, jtcn-no-mimic, jtcn-no-capsules, jtcn-content-only]

  - name: jtcn-figure-2
    title: Latent factors (JTCN, Figure 2)
    datasets: [citeulike, amazon]
    sweeps:
      - {name: factors, models: [fm, vbpr, dropoutnet, jtcn], setting: embedding_size, values: [32, 64, 128, 256]}

# DropoutNet's official epoch is over a million steps on iFashion, each too small to keep a GPU busy.
settings:
  - models: dropoutnet
    set: {batch_size: 1024, learning_rate: 0.1, block_pairs: 50000, targets_per_user: 500, user_dropout: 0}
    note: >-
      A block is 50,000 pairs in batches of 1,024, not 2.5 million in batches of 100. Tuning starts from rate 0.1 and no
      dropout of users' factors.
  - models: bpr
    datasets: [youshu, ifashion, meal]
    set: {epochs: 60}
    note: BPR runs 60 epochs, which is far less than its default on Youshu and Meal. What builds on it may be too low there.

# Each model that has no official settings for a data set gets this many trials on it.
tuning:
  - trials: 20
