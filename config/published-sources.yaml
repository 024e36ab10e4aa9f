# The sources of published.csv, and how the protocol behind each differs from ours.
# `second_hand` figures were read from a third party's summary and not from the paper's own table.
DisCo Table 1: &disco
  citation: Bui et al., WWW Companion 2025
  differences:
    - DisCo's code breaks ties in one fixed order; ours is the expectation over all orders.
    - The paper took some baselines' figures from the CoHeat paper, and gives no settings for Meal's.
DisCo Table 2:
  <<: *disco
  differences:
    - DisCo's code breaks ties in one fixed order; ours is the expectation over all orders.
JTCN Table 1:
  citation: Liang et al., SIGIR 2020
  differences:
    - JTCN's code picks its epoch on test recall; ours picks on validation items, which take an eighth out of training.
    - JTCN's code zeroes the scores of users who have no test pair; ours does not.
    - The paper's NDCG takes its ideal list from the hits in the top K, so it is set beside our NDCG-hits.
CoHeat paper:
  citation: Jeon et al., WWW 2024
  second_hand: true
  differences:
    - The CoHeat paper reports three runs and the best result within 100 epochs; ours selects on validation Recall@20.
CrossCBR paper:
  citation: Ma et al., KDD 2022
  second_hand: true
  differences:
    - The CrossCBR paper reports the best of three augmentations; ours uses edge dropout.
MultiCBR paper:
  citation: Ma et al., TOIS 2024
  second_hand: true
  differences:
    - The MultiCBR paper reports the mean of three runs.
MoDiffE paper:
  citation: arXiv 2505.05035
  second_hand: true
  differences:
    - The MoDiffE paper appears to repeat the CoHeat paper's baseline figures; its protocol was not checked.
EpicCBR paper:
  citation: arXiv 2602.11680
  second_hand: true
  differences:
    - The protocol of the EpicCBR paper was not checked.
LLM-InS paper:
  citation: an early version of arXiv 2402.09176
  second_hand: true
  differences:
    - The LLM-InS paper's content has 300 dimensions, where ours has 8,000 words.
    - The LLM-InS paper holds out the same shares of items and of pairs; whether it has this very split was not checked.
