"""Results as Markdown tables and SVG charts."""

import html
import math
import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path

LONGEST_TABLE = 30  # rows; a longer one gets a page of its own


@dataclass
class Report:
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    machine: str = ""
    chart_title: str = ""
    ratios: dict[str, float] = field(default_factory=dict)  # for the chart; 0 is a failure

    def add(self, *cells: str) -> None:
        row = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
        self.rows.append(row + [""] * (len(self.columns) - len(row)))
        print("  ", "  ".join(row), flush=True)

    def sort_worst_first(self) -> None:
        self.rows.sort(key=lambda row: self.ratios.get(row[0], math.inf))

    def details(self, chart: str) -> list[str]:
        rule = ["---"] + ["--:"] * (len(self.columns) - 1)
        table = "\n".join(f"| {' | '.join(row)} |" for row in [self.columns, rule, *self.rows])
        picture = [f"![{self.chart_title}]({chart})"] if self.ratios else []
        return [*picture, table]

    def markdown(self, details: list[str]) -> str:
        return "\n\n".join([*self.findings, *details, f"Measured on {self.machine}."]) + "\n"


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    digits = 2 - math.floor(math.log10(abs(value)))
    return f"{round(value, digits):,.{max(digits, 0)}f}"


def times(ratio: float) -> str:
    return f"{figure(ratio)}×"


def describe_ratios(measure: str, ratios: dict[str, float], peer: str = "CmdStan") -> str:
    if not ratios:
        return f"{measure}: nothing was compared."
    worst = min(ratios, key=lambda name: ratios[name])
    return (
        f"{measure}: a median of **{times(statistics.median(ratios.values()))}** {peer} over "
        f"{len(ratios)} programs, with {sum(ratio < 1 for ratio in ratios.values())} under 1×. "
        f"The worst is `{worst}`, at {times(ratios[worst])}."
    )


def ratio_chart(title: str, ratios: dict[str, float]) -> str:
    """A bar for each program, from 1× to its ratio on a log scale."""
    top, step, plot_width = 50, 16, 460
    left = 20 + 6 * max(map(len, ratios))
    logs = [0.0, *(math.log10(ratio) for ratio in ratios.values() if ratio > 0)]
    low, high = math.floor(min(logs)), math.floor(max(logs)) + 1
    width, bottom = left + plot_width + 60, top + step * len(ratios)

    def x(ratio: float) -> float:
        return round(left + plot_width * (math.log10(ratio) - low) / (high - low), 1)

    def text(at: float, y: float, anchor: str, words: str, size: int = 11) -> str:
        place = f'x="{at:g}" y="{y}" text-anchor="{anchor}" font-size="{size}"'
        return f"<text {place}>{html.escape(words)}</text>"

    shapes = ['<rect width="100%" height="100%" fill="white"/>', text(10, 20, "start", title, 14)]
    for power in range(low, high + 1):
        tick, colour = 10.0**power, "#ddd" if power else "#333"
        shapes.append(f'<path d="M{x(tick)} {top - 4}V{bottom}" stroke="{colour}"/>')
        shapes.append(text(x(tick), top - 9, "middle", f"{tick:,g}×"))
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: item[1])):
        y, end = top + step * row + step // 2, x(ratio or 1)
        colour = "#0072b2" if ratio >= 1 else "#d55e00"
        shapes.append(f'<path d="M{x(1)} {y}H{end}" stroke="{colour}" stroke-width="11"/>')
        shapes.append(text(left - 8, y + 4, "end", name))
        shapes.append(text(max(end, x(1)) + 5, y + 4, "start", times(ratio) if ratio else "failed"))
    frame = f'width="{width}" height="{bottom + 10}" font-family="sans-serif"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])


def save(report: Report, name: str, folder: Path, page: Path | None) -> None:
    """Writes NAME.md and NAME.svg, and renews what stands between the page's markers of NAME."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_text(report.markdown(report.details(f"{name}.svg")))
    chart = ratio_chart(report.chart_title, report.ratios) if report.ratios else ""
    if chart:
        (folder / f"{name}.svg").write_text(chart)
    if not page:
        return
    start, end, chart_path = f"<!-- {name} -->\n", "<!-- end -->", f"charts/{name}.svg"
    details = report.details(chart_path)
    if len(report.rows) > LONGEST_TABLE:
        annex = page.with_suffix("") / f"{name}.md"
        annex.parent.mkdir(exist_ok=True)
        head = [f"# Every row of {name}", f"[Benchmarks](../{page.name}) has the method."]
        annex.write_text("\n\n".join([*head, *report.details(f"../{chart_path}")]) + "\n")
        details = [f"[All {len(report.rows)} rows]({page.stem}/{annex.name}) have their own page."]
    section = f"{start}\n{report.markdown(details)}\n{end}"
    markers = f"{re.escape(start)}.*?{end}"
    text, found = re.subn(markers, lambda _: section, page.read_text(), count=1, flags=re.DOTALL)
    page.write_text(text if found else f"{text}\n{section}\n")
    if chart:
        (page.parent / chart_path).parent.mkdir(exist_ok=True)
        (page.parent / chart_path).write_text(chart)
