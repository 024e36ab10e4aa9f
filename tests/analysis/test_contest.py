"""A contest of every model, beside the ablations of one."""

from pathlib import Path

import pandas as pd
import pytest
import yaml
from invented import invented

from bench.report.build import build_all


@pytest.mark.parametrize("focus", [None, "knn"])
def test_ablations_change_no_place_and_no_test_of_a_contest(focus):
    rates = {"coldstack": 0.3, "coldstack-no-ridge": 0.29, "knn": 0.25, "profile": 0.26, "random": 0.1}
    contest = {"name": "all", "datasets": "lastfm", "split": "folds", "models": "*"}
    ablations = contest | {"name": "less", "ablation": True, "models": ["coldstack", "coldstack-no-ridge"]}
    files = []
    for experiments in ([contest], [contest, ablations]):
        models = [name for name in rates if len(experiments) > 1 or "-no-" not in name]
        Path("study.yaml").write_text(
            yaml.safe_dump({"study": "s", "experiments": experiments, "models": models, "focus": focus})
        )
        page = build_all(invented("study.yaml", rates).plan).read_text()
        files.append([Path(f"results/s/{name}.csv").read_text() for name in ("leaderboard", "pairs")])
    assert files[0] == files[1]
    tests = pd.read_csv("results/s/significance.csv").query("model == 'coldstack'")
    assert set(tests.against) == {"coldstack-no-ridge"}
    assert tests.p_holm.notna().all()
    assert 'option value="coldstack"' in page
    assert 'option value="coldstack-no-ridge"' not in page
