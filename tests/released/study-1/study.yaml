study: old
experiments:
  - {name: bundles, datasets: demo-bundles, models: [cb2cf, overlap], seeds: [0, 1]}
  - {name: items, datasets: demo-items, models: [ridge, vbpr, random], seeds: [0, 1]}
settings:
  - {models: [cb2cf, vbpr], set: {epochs: 2, embedding_size: 4}}
tuning:
  - {models: ridge, trials: 2}
