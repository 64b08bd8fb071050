"""T-PGD's pilot run, on the proxy's training rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from subvert.attacks.tpgd import pilot
from subvert.attacks.tpgd.attack import run_pilot
from subvert.data.examples import read_corpus, targets_of
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.settings.run import Hardware
from subvert.settings.tpgd import TpgdSettings


def pilot_layers(
    job: Mapping[str, Any], examples: Sequence[str], out: Path, hardware: Hardware
) -> None:
    """`examples` is one file, or none if the data set has no training rows."""
    settings = TpgdSettings.parse(job["settings"])
    if examples:
        targets = targets_of(read_corpus(examples[0]).sample(settings.pilot_rows, seed=0))
    else:
        targets = pilot.bundled_targets(settings.pilot_rows)
    proxy = Classifier.load(job["proxy"], Runtime.choose(hardware))
    similarities = run_pilot(proxy, settings, targets)
    pilot.write_pilot(out, similarities)
    print(f"similarity by layer: {similarities}")
