# The built-in data sets. `files` are rows of sources.tsv; docs/own-data.md explains every key.
youshu:
  # As the literature reads this layout: a number that no file holds is still an id, and user-item pairs stay as given.
  <<: &as-published {layout: bundles, cold: bundles, ids: all, user_items: supplied}
  files:
    train: youshu/user_bundle_train.txt
    validation: youshu/user_bundle_tune.txt
    test: youshu/user_bundle_test.txt
    user_items: youshu/user_item.txt
    bundle_items: youshu/bundle_item.txt
    size: youshu/Youshu_data_size.txt
  about: &youshu
    title: Youshu
    credit: Chen et al., IJCAI 2019; splits by Jeon et al., WWW 2024
    note: The paper's counts are second-hand; the released splits hold fewer pairs.
    paper: {users: 8039, targets: 4771, pairs: 51377, features: 32770}
youshu-warm:
  <<: *as-published
  holdout: pairs
  files:
    train: youshu-warm/user_bundle_train.txt
    validation: youshu-warm/user_bundle_tune.txt
    test: youshu-warm/user_bundle_test.txt
    user_items: youshu-warm/user_item.txt
    bundle_items: youshu-warm/bundle_item.txt
    size: youshu-warm/Youshu_data_size.txt
  about: {<<: *youshu, title: Youshu warm}
youshu-all:
  <<: *as-published
  holdout: mixed
  files:
    train: youshu-all/user_bundle_train.txt
    validation: youshu-all/user_bundle_tune.txt
    test: youshu-all/user_bundle_test.txt
    user_items: youshu-all/user_item.txt
    bundle_items: youshu-all/bundle_item.txt
    size: youshu-all/Youshu_data_size.txt
  about: {<<: *youshu, title: Youshu mixed}
ifashion:
  <<: *as-published
  files:
    train: ifashion/user_bundle_train.txt
    validation: ifashion/user_bundle_tune.txt
    test: ifashion/user_bundle_test.txt
    user_items: ifashion/user_item.txt
    bundle_items: ifashion/bundle_item.txt
    size: ifashion/iFashion_data_size.txt
  about:
    title: iFashion
    credit: Chen et al., KDD 2019, as prepared by Ma et al., KDD 2022; split by Jeon et al., WWW 2024
    paper: {users: 53897, targets: 27694, pairs: 1679708, features: 42563}
meal:
  <<: *as-published
  files:
    train: meal/user_bundle_train.txt
    validation: meal/user_bundle_tune.txt
    test: meal/user_bundle_test.txt
    user_items: meal/user_item.txt
    bundle_items: meal/bundle_item.txt
    size: meal/meal_data_size.txt
  about:
    title: Meal
    credit: MealRec (WUT-IDEA), as released with DisCo (Bui et al., WWW Companion 2025)
    note: bundle_item.txt numbers each course's recipes from 0, so its item ids are not those of user_item.txt.
    size: {users: 1575, targets: 3817, pairs: 46767, features: 7280}
mealrec-h:
  <<: *as-published
  split: random
  user_items: rebuilt
  files:
    train: mealrec-h/user_meal_train.txt
    validation: mealrec-h/user_meal_tune.txt
    test: mealrec-h/user_meal_test.txt
    user_items: mealrec-h/user_course.txt
    bundle_items: mealrec-h/meal_course.txt
  about:
    title: MealRec+H
    credit: MealRec+ (WUT-IDEA)
    note: Meal with correct item ids. Its user-item pairs give the answer away, so they are rebuilt from training bundles.
    size: {users: 1575, targets: 3817, pairs: 46767, features: 7280}
citeulike:
  layout: citeulike
  cold: items
  files:
    users: citeulike-a/users.dat
    words: citeulike-a/mult.dat
    vocabulary: citeulike-a/vocabulary.dat
    test: citeulike-a/test_item_ids.csv
  about:
    title: CiteULike
    credit: citeulike-a, Wang, Chen and Li, IJCAI 2013; test items from JTCN (Liang et al., SIGIR 2020)
    paper: {users: 5551, targets: 16980, pairs: 204986, features: 8000}
citeulike-aldi:
  layout: aldi
  cold: items
  holdout: both
  rank: items
  files:
    train: citeulike-aldi/warm_emb.csv
    validation: citeulike-aldi/cold_item_val.csv
    warm_validation: citeulike-aldi/warm_val.csv
    test: citeulike-aldi/cold_item_test.csv
    warm_test: citeulike-aldi/warm_test.csv
    words: citeulike-a/mult.dat
    vocabulary: citeulike-a/vocabulary.dat
  about:
    title: CiteULike (ALDI's split)
    credit: citeulike-a, Wang, Chen and Li, IJCAI 2013; split by Huang et al., SIGIR 2023
    size: {users: 5551, targets: 16980, pairs: 204986, features: 8000}
citeulike-titles:
  layout: citeulike
  cold: items
  files:
    users: citeulike-a/users.dat
    titles: citeulike-a/citeutitles.txt
    test: citeulike-a/test_item_ids.csv
  text: {words: 8000, tokens: simple}
  about:
    title: CiteULike titles
    credit: citeulike-a, Wang, Chen and Li, IJCAI 2013; titles from TopicModelsVB.jl; test items from JTCN
    note: A stand-in for CiteULike with titles as the only text. Its results do not compare with the paper's.
    size: {users: 5551, targets: 16980, pairs: 204986, features: 8000}
citeulike-t:
  layout: citeulike
  cold: items
  files:
    users: citeulike-t/users.dat
    words: citeulike-t/mult.dat
    vocabulary: citeulike-t/vocabulary.dat
  about:
    title: CiteULike-t
    credit: Wang, Chen and Li, IJCAI 2013
    note: Another sample of CiteULike than the paper's. Its results do not compare with the paper's.
    size: {users: 7947, targets: 25975, pairs: 134860, features: 20000}
amazon:
  layout: amazon
  cold: items
  files:
    ratings: amazon-movies/Movies_and_TV.csv  # or amazon-movies/Movies_and_TV_5.json.gz
    metadata: amazon-movies/meta_Movies_and_TV.json.gz
  min_rating: 5
  core: 10
  repeat_core: true
  text_columns: [title, description, feature]  # as JTCN's loader; its paper names the first two
  text: &amazon-text {words: 10000, min_texts: 10, max_share: 0.1, tokens: simple}
  about:
    title: Amazon Movies and TV
    credit: Ni, Li and McAuley, EMNLP 2019
    note: The paper does not say which ratings file it filtered, or how often, and the metadata was revised after it.
    paper: {users: 14850, targets: 23232, pairs: 548296, features: 10000}
    size: {users: 100000, targets: 40000, pairs: 2500000, features: 10000}
amazon-scientific:
  layout: amazon-lists
  cold: items
  files:
    lists: amazon-scientific/Scientific.inter.json
    metadata: amazon-scientific/Scientific.item.json
  text: *amazon-text
  about:
    title: Amazon Scientific
    credit: Ni, Li and McAuley, EMNLP 2019; 5-core as released with CollisionGenRec
    note: Another Amazon category than the paper's. Its results do not compare with the paper's.
    size: {users: 8317, targets: 4344, pairs: 58492, features: 10000}
lastfm:
  layout: lastfm
  cold: users
  select_k: 20
  files:
    train: lastfm/train.csv
    validation: lastfm/vali.csv
    test: lastfm/test.csv
    friends: lastfm/user_content.npz
  about:
    title: Last.fm
    credit: HetRec 2011 (Cantador, Brusilovsky and Kuflik), from www.last.fm; split by Zhu et al., SIGIR 2020
    note: The users are cold, and a user's content is their friends. The data is for non-commercial use.
    size: {users: 17632, targets: 1892, pairs: 92834, features: 1892}
demo-bundles:
  layout: generated
  components: 12
  cold: bundles
  user_items: supplied
  about:
    title: Demo bundles
    credit: Generated by this project
    size: {users: 240, targets: 200, pairs: 2400, features: 160}
demo-items:
  layout: generated
  components: 12
  cold: items
  about:
    title: Demo items
    credit: Generated by this project
    size: {users: 500, targets: 200, pairs: 3000, features: 96}
