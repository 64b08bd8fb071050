"""The options that mean something without a search, which are all that `noise` takes."""

from subvert.operations.options import DataOptions, DefenceOptions, ZeroShotOptions
from subvert.settings.run import Hardware

NOISE_OPTIONS = {
    *("seed", "edit_premise", "positive", "threshold", "from_label", "leak", "overwrite"),
    *DefenceOptions.model_fields,
    *DataOptions.model_fields,
    *ZeroShotOptions.model_fields,
    *Hardware.model_fields,
}
