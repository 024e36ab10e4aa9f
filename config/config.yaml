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
  # As in `cpu`, whose runs this study can thus reuse.
  - models: bpr
    datasets: [youshu, ifashion, meal]
    set: {epochs: 60}
    note: BPR runs 60 epochs, which is far less than its default on Youshu and Meal. What builds on it may be too low there.

# Each model that has no official settings for a data set gets this many trials on it.
# The search and its spaces are those of `cpu`, whose trials it can thus reuse, and not the defaults.
tuning:
  - trials: 20
    prune: false
    at_once: 1
    spaces:
      cb2cf: {learning_rate: {low: 1.0e-4, high: 3.0e-3}}
      ccfcrec: {weight_decay: {low: 1.0e-3, high: 1}}
      clcrec: {temperature: {low: 0.1, high: 2}, norm_weight: {low: 1.0e-4, high: 0.1}}
      cvar: {learning_rate: {low: 3.0e-4, high: 5.0e-3}, click_epochs: [5, 10, 20, 40]}
      dropoutnet: {learning_rate: {low: 1.0e-3, high: 0.2}}
      fm: {weight_decay: {low: 1.0e-6, high: 1.0e-2}, learning_rate: {low: 1.0e-4, high: 3.0e-3}}
      gar: {negative_weight: {low: 0.05, high: 0.95, log: false}, ranker_dropout: [0.1, 0.3, 0.5]}
      heater: {learning_rate: {low: 1.0e-3, high: 0.05}, l2: {low: 1.0e-6, high: 1.0e-3}}
      jtcn:
        learning_rate: {low: 2.0e-4, high: 3.0e-3}
        l2: {low: 1.0e-5, high: 3.0e-3}
        dropout: {low: 0, high: 0.7, log: false}
      llae:
        encoder_weight: {low: 0.1, high: 1000}
        rank_weight: {low: 0.01, high: 100}
        rank: [25, 50, 100, 150, 200, 250]
      vbpr: {learning_rate: {low: 2.0e-4, high: 5.0e-3}}
