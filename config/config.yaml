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

settings:
  - {models: "*", authors: true}
  # DropoutNet's official epoch is over a million steps on iFashion, each too small to keep a GPU busy.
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
# The spaces leave the widths and the schedules as the papers state them.
tuning:
  - trials: 20
    winners: false
    backbones: false
    whole_spaces: true
    spaces:
      cb2cf:
        learning_rate: {low: 3.0e-05, high: 0.01}
        weight_decay: [0.0, 0.0001, 0.001, 0.01]
      ccfcrec:
        learning_rate: {low: 5.0e-05, high: 0.003}
        weight_decay: {low: 0.0001, high: 1}
        contrast_weight: {low: 0.1, high: 0.9, log: false}
      clcrec:
        temperature: {low: 0.05, high: 8}
        norm_weight: {low: 0.0001, high: 1}
        content_weight: {low: 0.1, high: 0.9, log: false}
      cvae:
        learning_rate: {low: 0.0003, high: 0.01}
        kl_weight: {low: 0.3, high: 30}
      cvar:
        learning_rate: {low: 0.0003, high: 0.02}
        click_epochs: [5, 10, 20, 40, 80]
        weight_decay: {low: 1.0e-07, high: 0.0001}
      disco:
        embedding_size: [64, 128]
        learning_rate: {low: 0.0003, high: 0.003}
      dropoutnet:
        learning_rate: {low: 0.001, high: 0.4}
        user_dropout: [0.0, 0.5]
        target_dropout: [0.5, 0.75, 1.0]
      fm:
        weight_decay: {low: 1.0e-07, high: 0.01}
        learning_rate: {low: 3.0e-05, high: 0.003}
      gar:
        similarity_weight: {low: 0.05, high: 0.95, log: false}
        negative_weight: {low: 0.05, high: 1, log: false}
        ranker_dropout: [0.1, 0.3, 0.5, 0.7]
      heater:
        learning_rate: {low: 0.001, high: 0.15}
        similarity_weight: {low: 1.0e-06, high: 0.001}
        l2: {low: 1.0e-07, high: 0.001}
      knn:
        neighbours: [10, 50, 100, 200, 500, null]
        exponent: {low: 1, high: 8}
      llae:
        encoder_weight: {low: 0.01, high: 1000}
        rank_weight: {low: 0.001, high: 1000}
        rank: [10, 25, 50, 100, 150, 200, 250, 300]
      ridge:
        l2: {low: 0.1, high: 10000}
      vbpr:
        learning_rate: {low: 0.0001, high: 0.005}
        factor_l2: {low: 0.001, high: 1}
        projection_l2: [0.0, 1.0, 10.0, 100.0]
