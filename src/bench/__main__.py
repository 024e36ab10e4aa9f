"""`python -m bench`. Run as a file, it loads the package that it lies in, for a conda environment that lacks it."""

import importlib.util
import sys
from pathlib import Path

# Where a batch cannot fork, each of its processes runs this file again under another `__name__`.
if not __package__:
    spec = importlib.util.spec_from_file_location("bench", Path(__file__).with_name("__init__.py"))
    assert spec is not None
    assert spec.loader is not None
    sys.modules["bench"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["bench"])

if __name__ == "__main__":
    from bench.cli import main

    main()
