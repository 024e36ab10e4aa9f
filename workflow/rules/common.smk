import re
import subprocess
import sys
from pathlib import Path

from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.settings import DeploymentMethod

try:
    import bench
except ModuleNotFoundError:
    raise WorkflowError(
        "The package `coldstart-bench` is not installed beside Snakemake. Run `pip install .` in the checkout."
    ) from None

from bench.study.workflow import plan_workflow

try:
    # A study given with --configfile stands alone. Without one, --config changes the study `papers`.
    FLOW = plan_workflow(config, has_file=bool(workflow.overwrite_configfiles))
except bench.BenchError as error:
    raise WorkflowError(str(error)) from None

PLAN, STORE = FLOW.plan, FLOW.plan.store
RESULTS, REPORTS = Path("results", PLAN.study.study), Path("reports", PLAN.study.study)
PAGE = REPORTS / "index.html"
# Only the rule `aggregate` writes this. The partial results of a failed call therefore never count as finished.
AGGREGATED = RESULTS / ".complete"

if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    BENCH = ["python", "-P", str(Path(bench.__file__).with_name("__main__.py"))]
else:
    BENCH = [sys.executable, "-P", "-m", "bench"]


def untracked(lookup):
    """A param that Snakemake does not compare between calls, which it does not for a function that takes `input`.

    All that decides a result is in its path already. A URL or a folder that moved must not void finished work.
    """
    return lambda wildcards, input: lookup(wildcards.key)


def final(lookup):
    """Inputs whose age does not matter: their paths are digests, so a rebuilt file has the same content.

    One that exists is whole, and is left out. If Snakemake remade it, as it does after a kill at the end of its job, it
    would drop every job downstream of the ancient file and report success.
    """
    return lambda wildcards: [ancient(str(path)) for path in lookup(wildcards.key) if not Path(path).exists()]


def models_among(names):
    """A pattern for the keys, `dataset/model/name`, of some models' jobs."""
    return f"[^/]+/(?:{'|'.join(map(re.escape, names)) or '(?!)'})/[^/]+"


def announce_declined():
    for (dataset, model), reason in PLAN.declined.items():
        logger.warning(f"{model} declines {dataset}: {reason}")


def write_partial_report():
    AGGREGATED.unlink(missing_ok=True)
    # In Snakemake's own environment: the rules' conda environment may be what failed.
    command = [sys.executable, "-P", "-m", "bench", "job", "report", FLOW.study_json, "--with-results"]
    subprocess.run(command, check=False)
