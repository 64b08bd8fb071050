"""Make subvert importable in a job. Every script imports this module first.

A job's conda environment holds only the libraries, so subvert comes from the installation that
started the workflow.
"""

import ctypes
import os
import sys
from pathlib import Path

sys.path.append(os.environ["SUBVERT_PARENT"])

# pyarrow's wheel would load the system's C++ library first, which can be too old for conda's torch.
for library in Path(sys.prefix).glob("lib/libstdc++.so.6"):
    ctypes.CDLL(str(library))

from subvert.workflow.running import running

__all__ = ["running"]
