"""Times shell commands in alternation, and checks that their outputs are equivalent."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from comparisons import OutputReader, list_part_files

MAX_PEER_SLOWDOWN = 1.5
"""A peer that is slower than the fastest peer by more than this factor is not run again."""
MAX_REPEATED_PEER_SECONDS = 20


class Role(Enum):
    MAPLINE = auto()
    PEER = auto()
    """Another product, or a reference command. `--no-peers` omits it."""
    BASELINE = auto()
    """An older mapline. If it fails, it is assumed not to support the workload."""


@dataclass(frozen=True)
class BenchmarkCommand:
    name: str
    script: str
    """Bash that writes a file, or a directory of part files, at `$OUT`."""
    role: Role = Role.MAPLINE
    is_self_timed: bool = False
    """Whether the script prints its own duration in seconds, to exclude the start-up of an interpreter or a cluster."""
    is_output_compared: bool = True
    """False for a command whose result is not the workload's."""
    is_repeated: bool = True
    """False for a slow command on which no close target depends."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float
    """Peak resident memory. For a pipeline, that of its largest process."""
    output_mb: float


Measurements = dict[str, Measurement]
"""By command name."""


class CommandError(Exception):
    pass


def get_environment() -> dict[str, str]:
    # With PYTHONUNBUFFERED set, a Python mapper would make one system call per word.
    return os.environ | {"LC_ALL": "C", "PYTHONUNBUFFERED": ""}


def run_script(script: str, *wrapper_command: str, output: Path | None = None) -> str:
    """Runs `script` in Bash with `$OUT` set to `output`, and returns its standard output."""
    process = subprocess.run(
        [*wrapper_command, "bash", "-e", "-o", "pipefail", "-c", script],
        env=get_environment() | {"OUT": str(output or "")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if process.returncode:
        raise CommandError(f"exit status {process.returncode} from: {script}\n{process.stderr[-4000:]}")
    return process.stdout


def warm_page_cache(inputs: list[Path]) -> None:
    """Flushes earlier writes to the disk, and reads `inputs` into the page cache."""
    run_script(f"sync; find -L {' '.join(map(str, inputs))} -type f -exec cat {{}} + > /dev/null")


@contextmanager
def allocate_output_path() -> Iterator[Path]:
    """Provides a path in a new directory, so that no run pays for truncating the previous output."""
    with tempfile.TemporaryDirectory(prefix="out-", dir=".") as directory:
        yield Path(os.path.relpath(directory), "out")


def measure_command(command: BenchmarkCommand, output: Path) -> Measurement:
    peak_memory_path = output.with_name("peak-kib")
    start_time = time.perf_counter()
    # A direct child would inherit this process's peak memory as its own, so GNU time is the parent.
    stdout = run_script(command.script, "time", "-f", "%M", "-o", str(peak_memory_path), output=output)
    seconds = float(stdout) if command.is_self_timed else time.perf_counter() - start_time
    output_bytes = sum(path.stat().st_size for path in list_part_files(output) if path.exists())
    if output_bytes == 0:
        raise CommandError(f"no output from: {command.script}")
    return Measurement(seconds, peak_mb=int(peak_memory_path.read_text()) * 1024 / 1e6, output_mb=output_bytes / 1e6)


def measure_and_verify(commands: list[BenchmarkCommand], read_output: OutputReader) -> Measurements:
    """Runs each command once, and compares its output with that of the first."""
    measurements: Measurements = {}
    expected: object = None
    for command in commands:
        with allocate_output_path() as output:
            try:
                measurements[command.name] = measure_command(command, output)
            except CommandError as error:
                if command.role is not Role.BASELINE:
                    raise
                print("note: omitted the baseline:", *str(error).splitlines()[:2], file=sys.stderr)
                continue
            if command is commands[0]:
                expected = read_output(output)
            elif command.is_output_compared and read_output(output) != expected:
                raise CommandError(f"different outputs from:\n  {commands[0].script}\n  {command.script}")
    return measurements


def select_repeated_commands(commands: list[BenchmarkCommand], first_round: Measurements) -> list[BenchmarkCommand]:
    commands = [command for command in commands if command.name in first_round]
    peer_seconds = [first_round[command.name].seconds for command in commands if command.role is Role.PEER]
    max_peer_seconds = min(MAX_PEER_SLOWDOWN * min(peer_seconds, default=0), MAX_REPEATED_PEER_SECONDS)
    return [
        command
        for command in commands
        if command.is_repeated
        and (command.role is not Role.PEER or first_round[command.name].seconds <= max_peer_seconds)
    ]


def run_benchmark(
    commands: list[BenchmarkCommand], inputs: list[Path], round_count: int, read_output: OutputReader
) -> Measurements:
    """Returns each command's fastest run. The commands alternate, so a change in the machine's load affects all."""
    warm_page_cache(inputs)
    fastest = measure_and_verify(commands, read_output)
    for command in select_repeated_commands(commands, fastest) * (round_count - 1):
        with allocate_output_path() as output:
            measurement = measure_command(command, output)
        if measurement.seconds < fastest[command.name].seconds:
            fastest[command.name] = measurement
    return fastest


def measure_spawn_seconds(arguments: list[str], stdin_path: Path) -> float:
    """Times one process without a shell or a wrapper, either of which would take longer than a ten-line job."""
    executable = shutil.which(arguments[0]) or arguments[0]
    environment = get_environment()
    redirections = [
        (os.POSIX_SPAWN_OPEN, 0, stdin_path, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
    ]
    start_time = time.perf_counter()
    _, wait_status = os.waitpid(os.posix_spawn(executable, arguments, environment, file_actions=redirections), 0)
    seconds = time.perf_counter() - start_time
    if wait_status:
        raise CommandError(f"{' '.join(arguments)} failed on {stdin_path}")
    return seconds
