"""Data that ships with the package. NOTICE.md gives its sources and terms."""

from pathlib import Path

SAMPLE_FOLDER = Path(__file__).parent / "sample"
LEXICON_FOLDER = Path(__file__).parent / "lexicon"
TABLE_FOLDER = Path(__file__).parent / "tables"
