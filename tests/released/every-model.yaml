study: every-model
experiments:
  - {name: usual, datasets: [youshu, meal, ifashion, citeulike, lastfm, demo-bundles], models: "*", seeds: [0]}
  - {name: turned, datasets: [amazon-scientific, demo-items], rank: items, models: "*", seeds: [0]}
  - {name: folds, datasets: [mealrec-h], split: folds, holdout: both, models: [gorec, semco, ridge, jtcn-no-mimic]}
  - name: changes
    datasets: [citeulike]
    seeds: [0]
    variants: {wide: {model: gar, set: {embedding_size: 300}}}
    sweeps: [{name: factors, models: [vbpr], setting: embedding_size, values: [32]}]
tuning:
  - {models: "*", trials: 6, spaces: {fm: {epochs: [5, 10]}}}
