"""Each script's first import. A conda environment holds the libraries, and borrows subvert."""

import os
import sys

sys.path.append(os.environ["SUBVERT_PARENT"])

from subvert.stages.job import running

__all__ = ["running"]
