# The `settings` of the study `leaderboard` in the release before 0.2.0, by which its stored runs are found.
- models: disco
  set: {subsample: 256}
  note: Each of the paper's steps uses 256 of its 2,048 examples, with the summed KL term scaled up to match.
- models: dropoutnet
  datasets: &tuned [youshu, mealrec-h, citeulike, amazon-scientific, lastfm]
  set: &short {batch_size: 1024, learning_rate: 0.1, block_pairs: 50000, targets_per_user: 500, user_dropout: 0}
  note: >-
    A block is 50,000 pairs in batches of 1,024, not 2.5 million in batches of 100. Tuning starts from rate 0.1 and no
    dropout of users' factors.
- models: dropoutnet
  datasets: citeulike-aldi
  set: *short
  note: >-
    It has the short schedule of the study `papers`, since the official one takes hours for a seed: 50,000 pairs of a
    block in batches of 1,024, rate 0.1, and no dropout of users' factors.
- models: bpr
  datasets: mealrec-h
  set: {epochs: 500}
  note: BPR runs 500 epochs, which is a little less than its default on this data.
- models: bpr
  datasets: lastfm
  set: {epochs: 60}
  note: BPR runs 60 epochs, which is far less than its default on this data.
- models: vbpr
  set: {batch_size: 2048, learning_rate: 0.001}
  note: Batches of 2,048 at rate 0.001 stand for Cornac's 100 at 0.005.
- models: fm
  set: {batch_size: 6144}
  note: A batch has 1,024 pairs with their negatives.
- models: clcrec
  datasets: *tuned
  set: {batch_size: 1024, learning_rate: 0.002, norm_weight: 0.001, temperature: 0.3}
  note: >-
    Batches of 1,024 at rate 0.002 stand for the authors' 256 at 0.001. Tuning starts from a small penalty on the norms
    and a low temperature, since the authors' values for MovieLens leave it near chance on other data.
- models: gar
  datasets: *tuned
  set: {similarity_weight: 0.9, negative_weight: 0.9}
  note: Tuning starts from large weights of similarity and of the real negative, which our BPR factors need.
- models: gar
  datasets: [mealrec-h, amazon-scientific, lastfm]
  set: {epoch_share: 0.75}
  note: An epoch has three quarters as many triples as there are training pairs, since these data sets are small.
- models: cvae
  set: {batch_size: 256}
  note: A batch has 256 examples, as many as DisCo uses in this study.
- models: [cb2cf, heater, cvar, fm, ccfcrec]
  set: {epochs: 500, patience: 10}
  note: Training stops after 10 epochs with no better validation recall, or after 500.
- models: ccfcrec
  set: {learning_rate: 0.0005}
  note: Tuning starts from rate 0.0005.
- models: [ccfcrec, fm]
  datasets: youshu
  set: {patience: 30}
  note: On Youshu it waits 30 epochs instead, because its validation recall can stall for more than 10 before it rises.
- models: [cvae, vbpr, jtcn]
  set: {epochs: 500, patience: 30}
  note: >-
    Training stops after 30 epochs with no better validation recall, or after 500. Recall can stall for more than 10
    epochs before it rises again.
