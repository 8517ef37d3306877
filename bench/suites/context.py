"""What all suites share: the command-line settings, and the columns that most tables have."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypeVar

from comparisons import OutputReader, hash_bytes
from datasets import Dataset
from results import Row, check_minimum
from timing import BenchmarkCommand, Measurements, Role, run_benchmark

MEMORY_ALLOWANCE = 1.25
"""Peak resident memory may exceed `--memory` by this factor, which covers the executable, stacks and the allocator."""


class HasName(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=HasName)


@dataclass(frozen=True)
class SuiteContext:
    dataset: Dataset
    round_count: int
    selected_names: set[str]
    """The workloads of `--only`; empty without that option."""
    includes_peers: bool
    baseline_executable: Path | None

    def select_workloads(self, supported: Sequence[Named], defaults: Sequence[Named] | None = None) -> list[Named]:
        """Returns those of `supported` that `--only` names. Without `--only`, returns `defaults`, or else all."""
        if self.selected_names:
            return [workload for workload in supported if workload.name in self.selected_names]
        return list(defaults or supported)

    def with_max_rounds(self, max_round_count: int) -> "SuiteContext":
        return replace(self, round_count=min(self.round_count, max_round_count))

    def measure_commands(
        self, commands: list[BenchmarkCommand], inputs: list[Path], read_output: OutputReader = hash_bytes
    ) -> Measurements:
        included = [command for command in commands if self.includes_peers or command.role is not Role.PEER]
        return run_benchmark(included, inputs, self.round_count, read_output)


def compute_max_peak_mb(memory_limit_mib: int) -> int:
    return round(MEMORY_ALLOWANCE * memory_limit_mib * 2**20 / 1e6)


def compute_speedup(
    measurements: Measurements, name: str, peer_names: Iterable[str], target: float, column: str = "speedup"
) -> Row:
    """Returns the fastest peer's time divided by that of the command `name`; no columns if no peer ran."""
    peer_seconds = [measurements[peer_name].seconds for peer_name in peer_names if peer_name in measurements]
    return check_minimum(column, min(peer_seconds) / measurements[name].seconds, target) if peer_seconds else {}
