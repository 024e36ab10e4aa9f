"""Five folds that share their validation targets, and test each of the other targets once."""

from bench.data.dataset import Dataset
from bench.data.matrices import binary, column_counts, keep_columns
from bench.data.spec import SplitSpec
from bench.data.split import usual_groups
from bench.errors import BenchError
from bench.splitting.base import Parts, Splitter
from bench.splitting.draws import Generator, divide, single_split, tenths


class FoldSplitter(Splitter):
    name = "folds"
    revision = 1
    is_numbered = True
    folds = 5
    builds_on_default = True
    explanation = (
        "All five folds have the same validation targets. Each of the other targets is tested in one fold, and a "
        "value is the mean over folds. Validation targets are no candidates in the test, nor test targets in "
        "validation. Tuning runs on fold 0."
    )

    @property
    def label(self) -> str:
        return "fold-{seed}"

    def check(self, spec: SplitSpec) -> None:
        if spec.holdout not in ("targets", "both"):
            raise BenchError(
                f"split of {spec.dataset.name}: folds divide targets, so they need `holdout: targets` or `both`"
            )

    def divide(self, dataset: Dataset, spec: SplitSpec) -> Parts:
        """The cold validation targets of the default split are validation, and one fifth of the others is the test.

        With `both`, a warm target's pair is validation in every fold or in none, and a test pair in one fold at most.
        """
        pairs, rng = dataset.pairs, Generator(0)
        default = single_split(dataset, "targets", rng, keep_released=spec.built_on == "released")
        developed_on = (column_counts(default.validation) > 0) & default.groups["cold"]
        validation, rest = keep_columns(pairs, developed_on), keep_columns(pairs, ~developed_on)
        test = divide(rest, (1,) * self.folds, "targets", rng)[spec.seed]
        if spec.holdout == "both":
            drawn, warm = tenths(rest, self.folds + 1, rng), column_counts(test) == 0
            validation, test = validation + keep_columns(drawn[-1], warm), test + keep_columns(drawn[spec.seed], warm)
        train, validation, test = binary(pairs - validation - test), binary(validation), binary(test)
        groups, others = usual_groups(train), {"validation": test, "test": validation}
        excluded = {part: groups["cold"] & (column_counts(other) > 0) for part, other in others.items()}
        return Parts(train, validation, test, groups, excluded)
