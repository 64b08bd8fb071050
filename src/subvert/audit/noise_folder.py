"""The folder that `subvert noise` writes."""

from pathlib import Path

from subvert.storage.output_folder import OutputFolder, in_the_way


class NoiseFolder(OutputFolder):
    def outputs(self) -> list[Path]:
        return [self.path / f"noise.{suffix}" for suffix in ("parquet", "json", "md")]

    def check_contents(self) -> None:
        for path in self.outputs():
            if path.exists() and not self._overwrite:
                raise in_the_way(path)
