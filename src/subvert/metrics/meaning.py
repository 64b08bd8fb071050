"""Whether each success kept the meaning, and why."""

import pyarrow as pa

from subvert.meaning.settings import MeaningSettings
from subvert.metrics.base import Metric, MetricColumn, Successes


class MeaningKept(Metric):
    Settings = MeaningSettings
    columns = {
        "meaning_kept_success": MetricColumn(
            "Meaning-kept success", ".1%", "success", best="highest"
        )
    }

    def measure(self, successes: Successes) -> pa.Table:
        from subvert.meaning.check import MeaningCheck
        from subvert.models.hardware.runtime import Runtime

        runtime = Runtime.choose(self.hardware)
        check = MeaningCheck(self.settings, runtime)
        pairs = [(row["text"], row["adversarial_text"]) for row in successes]
        searches = {pair: check.verdicts(pair[0], [pair[1]]) for pair in pairs}
        by_pair = dict(zip(searches, runtime.scheduler().in_order(searches.values()), strict=True))
        verdicts = [by_pair[pair][0] for pair in pairs]
        columns = {
            "value": pa.array([float(verdict.kept) for verdict in verdicts], pa.float64()),
            "reason": pa.array([verdict.reason.value for verdict in verdicts], pa.string()),
            "entailment": pa.array([verdict.entailment for verdict in verdicts], pa.float64()),
            # The texts too, so that this file can be reviewed by itself.
            "text": pa.array([before for before, _ in pairs], pa.string()),
            "adversarial_text": pa.array([after for _, after in pairs], pa.string()),
        }
        return pa.table(columns)
