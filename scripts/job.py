"""Each script's first import. A conda environment holds the libraries, and borrows subvert."""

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
