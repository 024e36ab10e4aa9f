from pathlib import Path

import pandas as pd
from helpers import bench, write_study
from new_files import with_new_files


def test_a_model_a_data_set_and_a_splitter_are_one_file_each():
    study = write_study(datasets=["stripes"], models=["cosine", "random"], experiment={"split": "last"})
    bench("reproduce", study, "--cores", "2", env=with_new_files())
    board = pd.read_csv("results/s/leaderboard.csv").query("metric == 'recall' and k == 100")
    assert board[["dataset", "split", "model", "place"]].values.tolist() == [
        ["stripes", "last", "cosine", 1],
        ["stripes", "last", "random", 2],
    ]
    page = Path("reports/s/index.html").read_text()
    assert "The last fifth of the targets is the test." in page
    assert "--split last" in page
