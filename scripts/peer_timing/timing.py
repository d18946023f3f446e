"""Times kernels in turn, so that each meets the same clocks and the same operands."""

import statistics
from collections.abc import Mapping, Sequence

import torch

from .ours import Launch

SAMPLES = 15
LEAST_SAMPLE_SECONDS = 5e-4  # the gap between two graphs is then lost in the sample
MOST_ROUNDS = 64


def capture(launches: Sequence[Launch]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        for launch in launches:
            launch()
        graph.capture_end()
    return graph


def replay_seconds(graph: torch.cuda.CUDAGraph) -> float:
    """The first replay keeps the GPU busy while the second is enqueued, and clears another kernel's leftovers."""
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    graph.replay()
    start.record()
    graph.replay()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e-3


def median_seconds(kernels: Mapping[str, list[Launch]]) -> dict[str, float]:
    """Each kernel comes as one launch for each copy of the operands."""
    first = next(iter(kernels.values()))
    rounds = min(int(LEAST_SAMPLE_SECONDS / replay_seconds(capture(first))) + 1, MOST_ROUNDS)
    graphs = {name: capture(launches * rounds) for name, launches in kernels.items()}
    names = list(graphs)
    levels: list[float] = []
    shares: dict[str, list[float]] = {name: [] for name in names}
    for sample in range(SAMPLES):
        order = names[sample % len(names) :] + names[: sample % len(names)]
        seconds = {name: replay_seconds(graphs[name]) / (rounds * len(first)) for name in order}
        levels.append(statistics.geometric_mean(seconds.values()))
        for name in names:
            shares[name].append(seconds[name] / levels[-1])
    # A loaded card's clock falls partway through, and plain medians could lie on either side of that step.
    return {name: statistics.median(shares[name]) * statistics.median(levels) for name in names}
