"""Medians and their ratios, as text and as a chart."""

from collections.abc import Iterable
from html import escape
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


def chart(results: Results) -> str:
    """One group of bars for each piece of work, scaled to its slowest contender."""
    parts, y = [], 10
    for work, by_contender in results.items():
        y += 22
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{escape(work)}</text>')
        slowest = max(map(seconds, by_contender.values()))
        for name, samples in by_contender.items():
            y += 16
            width = round(420 * seconds(samples) / slowest, 1)
            colour = "#1a6fc4" if name.startswith("fusejail") else "#a8adb3"
            parts.append(f'<text x="140" y="{y}" text-anchor="end">{escape(name)}</text>')
            parts.append(
                f'<rect x="148" y="{y - 11}" width="{width}" height="13" fill="{colour}"/>'
            )
            label = f"{seconds(samples) * 1000:,.0f} ms"
            parts.append(f'<text x="{154 + width:.1f}" y="{y}">{label}</text>')
    size = f'width="660" height="{y + 14}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
