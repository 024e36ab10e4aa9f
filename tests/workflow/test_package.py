import site
import subprocess
import sys
import venv
from pathlib import Path

import pandas as pd
from helpers import ROOT, bench


def test_the_wheel_reproduces_a_study_outside_the_checkout(monkeypatch):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", ROOT], check=True)
    assert [(path.name.split("-")[0], path.stat().st_size < 30e6) for path in Path("dist").iterdir()] == [
        ("coldstart_bench", True)
    ]
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create("env")
    python = Path("env/bin/python").absolute()
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        *Path("dist").glob("*.whl"),
    ]
    subprocess.run(install, check=True)
    # The dependencies come from this environment. Its .pth files, and so the checkout, are not followed.
    next(Path("env").glob("lib/*/site-packages")).joinpath("dependencies.pth").write_text(site.getsitepackages()[0])
    assert subprocess.check_output([python, "-c", "import bench; print(bench.__file__)"], text=True).startswith(
        str(Path.cwd())
    )
    Path("empty").mkdir()
    monkeypatch.chdir("empty")
    arguments = (
        "reproduce",
        "demo",
        "--cores",
        "2",
        "--config",
        "datasets=[demo-items]",
        "models=[jtcn,ridge]",
        "seeds=[0]",
    )
    bench(*arguments, program=python.with_name("bench"), env={"PATH": "/usr/bin:/bin"})
    assert "Generated data." in Path("reports/demo/index.html").read_text()
    assert set(pd.read_csv("results/demo/metrics.csv").model) == {"jtcn", "ridge"}
    published = (
        "reproduce",
        "leaderboard",
        "--cores",
        "2",
        "--config",
        "datasets=[lastfm]",
        "models=[knn,ridge]",
        "reuse=reference",
    )
    bench(*published, program=python.with_name("bench"), env={"PATH": "/usr/bin:/bin"})
    assert set(pd.read_csv("results/leaderboard/leaderboard.csv").model) == {"knn", "ridge"}
    assert not Path("results/_store/records/lastfm").exists()
