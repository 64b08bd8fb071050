"""One model and one file: audit, gate and harden. The command and the Python API call these."""
