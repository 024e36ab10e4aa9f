# Settings that differ from a model's defaults on some data. `official` marks the authors' own for a data set.
# A study's `settings` have the same form and come after these.

# DisCo, CrossCBR, MultiCBR and CoHeat default to their Youshu settings.
- {models: disco, datasets: [youshu, ifashion], official: true}
- {models: disco, datasets: meal, official: true, set: {epochs: 100, guidance: bundles}}
- models: [crosscbr, multicbr, coheat]
  datasets: [youshu, youshu-warm, youshu-all]
  official: true
- models: [crosscbr, multicbr, coheat]
  datasets: meal
  official: true
  note: The authors give no settings for Meal, so those for Youshu are used.
- models: crosscbr
  datasets: ifashion
  official: true
  set: {edge_dropout: [0.2, 0.2, 0], contrast_weight: 0.25, temperature: 0.2, weight_decay: 4.0e-5, epochs: 50}
- models: multicbr
  datasets: ifashion
  official: true
  set:
    view_weights: [0.1, 0.2, 0.7]
    user_bundle_layers: [0.5, 0.5, 0]
    user_item_layers: [0.3, 0.2, 0.5]
    bundle_item_layers: [0.5, 0.5, 0]
    noise: [0.05, 0, 0.15]
    contrast_weight: 0.1
    temperature: 0.2
    epochs: 50
- models: coheat
  datasets: ifashion
  official: true
  set: {edge_dropout: [0.2, 0.2, 0], alignment_weight: 0.5, weight_decay: 4.0e-5}

- models: cvae
  note: The paper does not describe its CVAE, so the inputs, sizes and loss are ours.
- models: [dropoutnet, cb2cf, heater, gar, cvar, clcrec, ccfcrec]
  cold: bundles
  set: {embedding_size: 64}
  note: The published adaptation to bundles has no code, so ours takes a bundle's items as its content, with 64 factors.
# Negatives are items, also where users are cold. Otherwise nothing would teach a model which items are popular.
- {models: [bpr, heater, gar, aldi, cvar, clcrec], cold: users, set: {negatives_among: others}}
# Chosen on the validation recall of the models that build on it.
- {models: bpr, datasets: lastfm, set: {l2: 0.0003}}
- models: gar
  datasets: [youshu, meal]
  set: {epoch_share: 0.75}
  note: An epoch has about 25,000 triples, as it has on the authors' data.

- {models: jtcn, datasets: [citeulike, amazon], official: true}
- models: jtcn
  note: A step takes 64 targets with all of their pairs, where the authors' code takes 128 pairs.
- models: dropoutnet
  cold: [items, users]
  set: {embedding_size: 256}
- models: [knn, fm, vbpr, llae]
  note: The JTCN paper gives neither this baseline's inputs nor its settings, so they are ours.

# Departures from the published methods. docs/fair-contest.md explains them, and a rule with `authors` turns them off.
- models: [bpr, heater, gar, aldi, cvar, clcrec, ccfcrec, semco, crosscbr, multicbr, coheat, epiccbr]
  departure: true
  listed: targets
  set: {negatives_among: targets}
- models: [bpr, heater, gar, aldi, cvar, clcrec, ccfcrec, semco, crosscbr, multicbr, coheat, epiccbr]
  departure: true
  listed: others
  set: {negatives_among: others}
- {models: bpr, departure: true, set: {epochs: 1000, patience: 6}}
- {models: [jtcn, fm, vbpr], departure: true, set: {content_form: components, content_length: 10}}
