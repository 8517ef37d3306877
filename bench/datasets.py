"""Input files, which are generated on first use and cached under `data/` in the working directory."""

import os
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from generators import GENERATORS

# `NAME.SUFFIX` is derived from the generated file `NAME` by one of these commands.
CONVERSION_COMMANDS = {
    ".gz": "gzip --fast < {source} > {destination}",
    ".split": "mkdir -p {destination} && split -n l/2000 -d -a 4 {source} {destination}/",
}


@dataclass(frozen=True)
class Dataset:
    seed: int
    scale: float
    directory: str = "data"

    def get_path(self, file_name: str) -> Path:
        """Returns the relative path of `file_name`, and generates the file if it is not cached."""
        path = Path(self.directory, f"seed{self.seed}-scale{self.scale:g}", file_name)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path = path.with_name(f"{file_name}.partial")
            self._write_file(path, temporary_path)
            temporary_path.rename(path)
        return path

    @contextmanager
    def scale_10x(self) -> Iterator["Dataset"]:
        """Provides a dataset of ten times the size, and deletes its files on exit."""
        with tempfile.TemporaryDirectory(prefix="large-", dir=".") as directory:
            yield Dataset(self.seed, self.scale * 10, os.path.relpath(directory))

    def _write_file(self, path: Path, destination: Path) -> None:
        if path.suffix in CONVERSION_COMMANDS:
            command = CONVERSION_COMMANDS[path.suffix].format(source=self.get_path(path.stem), destination=destination)
            subprocess.run(command, shell=True, check=True)
            return
        rng = np.random.default_rng([self.seed, zlib.crc32(path.name.encode())])
        with destination.open("wb") as file:
            for lines in GENERATORS[path.name](rng, self.scale):
                lines.to_frame().write_csv(file, include_header=False, quote_style="never")
