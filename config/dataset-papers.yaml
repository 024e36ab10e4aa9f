# What a paper cites for the built-in data sets: a `paper`, or that of a `model`.
- datasets: [youshu, youshu-warm, youshu-all]
  paper:
    key: chen2019youshu
    authors: Chen, Liang; Liu, Yang; He, Xiangnan; Gao, Lianli; Zheng, Zibin
    title: "Matching User with Item Set: Collaborative Bundle Recommendation with Deep Attention Network"
    venue: IJCAI
    year: 2019
- datasets: [ifashion]
  paper:
    key: chen2019ifashion
    authors: >-
      Chen, Wen; Huang, Pipei; Xu, Jiaming; Guo, Xin; Guo, Cheng; Sun, Fei; Li, Chao; Pfadler, Andreas; Zhao, Huan;
      Zhao, Binqiang
    title: "POG: Personalized Outfit Generation for Fashion Recommendation at Alibaba iFashion"
    venue: KDD
    year: 2019
- datasets: [meal]
  paper:
    key: li2022mealrec
    authors: Li, Ming; Li, Lin; Xie, Qing; Yuan, Jingling; Tao, Xiaohui
    title: "MealRec: A Meal Recommendation Dataset"
    venue: arXiv:2205.12133
    year: 2022
    kind: misc
- datasets: [mealrec-h]
  paper:
    key: li2024mealrecplus
    authors: Li, Ming; Li, Lin; Tao, Xiaohui; Huang, Jimmy Xiangji
    title: "MealRec+: A Meal Recommendation Dataset with Meal-Course Affiliation for Personalization and Healthiness"
    venue: SIGIR
    year: 2024
- datasets: [citeulike, citeulike-aldi, citeulike-titles, citeulike-t]
  paper:
    key: wang2013citeulike
    authors: Wang, Hao; Chen, Binyi; Li, Wu-Jun
    title: Collaborative Topic Regression with Social Regularization for Tag Recommendation
    venue: IJCAI
    year: 2013
- datasets: [amazon, amazon-scientific]
  paper:
    key: ni2019amazon
    authors: Ni, Jianmo; Li, Jiacheng; McAuley, Julian
    title: Justifying Recommendations using Distantly-Labeled Reviews and Fine-Grained Aspects
    venue: EMNLP
    year: 2019
- datasets: [lastfm]
  paper:
    key: cantador2011hetrec
    authors: Cantador, Iv{\'a}n; Brusilovsky, Peter; Kuflik, Tsvi
    title: Second Workshop on Information Heterogeneity and Fusion in Recommender Systems (HetRec 2011)
    venue: RecSys
    year: 2011

# Those who prepared or split them.
- datasets: [citeulike-aldi]
  paper:
    key: huang2023aldi
    authors: Huang, Feiran; Wang, Zefan; Huang, Xiao; Qian, Yufeng; Li, Zhetao; Chen, Hao
    title: Aligning Distillation for Cold-start Item Recommendation
    venue: SIGIR
    year: 2023
- {datasets: [ifashion], model: crosscbr}
- {datasets: [youshu, youshu-warm, youshu-all, ifashion], model: coheat}
- {datasets: [meal], model: disco}
- {datasets: [citeulike, citeulike-titles], model: jtcn}
- {datasets: [lastfm], model: heater}
