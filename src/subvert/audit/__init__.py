"""One model attacked on one file: its folder, summary and report."""
