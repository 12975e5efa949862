"""Medians and their ratios, in full and as the table of docs/speed.md."""

from collections.abc import Iterable
from statistics import median

from contenders import Sample

# By piece of work, then by contender. The first contender is the one that ratios are to.
Results = dict[str, dict[str, list[Sample]]]


def seconds(samples: Iterable[Sample]) -> float:
    return median(sample.seconds for sample in samples)


def show(work: str, by_contender: dict[str, list[Sample]]) -> None:
    first, *_ = by_contender
    print(f"\n{work}")
    print(
        f"  {'':18}{'ms':>9}{'range':>18}{'/ ' + first:>14}{'/ fusejail':>12}{'CPU ms':>9}", end=""
    )
    print(f"{'requests':>10}{'peak MiB':>10}")
    for name, samples in by_contender.items():
        times = sorted(sample.seconds * 1000 for sample in samples)
        ratios = [seconds(samples) / seconds(by_contender[to]) for to in (first, "fusejail")]
        line = f"  {name:18}{median(times):9.1f}{f'{times[0]:.1f}-{times[-1]:.1f}':>18}"
        line += f"{ratios[0]:14.2f}{ratios[1]:12.2f}{median(s.cpu for s in samples) * 1000:9.0f}"
        if samples[0].requests is not None:
            line += f"{median(sample.requests or 0 for sample in samples):10.0f}"
            line += f"{max(sample.peak_mib or 0 for sample in samples):10.1f}"
        print(line.replace("nan", "  -"), flush=True)


def table(results: Results) -> str:
    """Each time over that of the first contender, which is named unless it is the bare command."""
    columns = ("fusejail", "release", "bindfs")
    lines = ["| Work | Unconfined | fusejail | 0.1.0 | bindfs | Memory |", "|---" * 6 + "|"]
    for work, by_contender in results.items():
        first, *_ = by_contender
        base = seconds(by_contender[first])
        ratios = [
            f"{seconds(by_contender[name]) / base:.2f}" if name in by_contender else ""
            for name in columns
        ]
        time = f"{base * 1000:,.{int(base < 0.1)}f} ms" + f" ({first})" * (first != "unconfined")
        peak = max(sample.peak_mib or 0 for sample in by_contender["fusejail"])
        lines.append(f"| {' | '.join([work, time, *ratios])} | {peak:.0f} MiB |")
    return "\n".join(["", *lines, "", ""])
