"""The results as tables and as a chart, for the terminal and for docs/performance.md."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from .results import Figure, Race

RACE_HEADER = (
    "| Route | Data | Seconds | On one thread | Fastest peer | Lead | Share of the limit | Target |\n"
    "|---|---|--:|--:|---|--:|---|---|"
)
FIGURE_HEADER = "| Measure | Result | Target |\n|---|---|---|"
MISSED = " **missed**"


def row_of(result: Race | Figure) -> str:
    if isinstance(result, Figure):
        return f"| {result.name} | {result.value} | {result.target}{'' if result.is_met else MISSED} |"
    verdict = ""
    if result.lead and result.margin:
        verdict = f"{result.target:g}×{MISSED if result.margin < 1 else ''}"
        if result.lead < result.target and result.margin >= 1:
            verdict = "at the limit"
    cells = [
        result.route,
        result.data,
        f"{result.ours:.2f}",
        f"{result.one_thread:.2f}" if result.one_thread else "",
        result.peer_name,
        f"{result.lead:.2f}×" if result.lead else "",
        f"{result.share_of_limit:.0%} of {result.limit_name}" if result.share_of_limit else "",
        verdict,
    ]
    return f"| {' | '.join(cells)} |"


def tables(results: Sequence[Race | Figure]) -> str:
    blocks = []
    for kind, header in [(Race, RACE_HEADER), (Figure, FIGURE_HEADER)]:
        if rows := [row_of(result) for result in results if isinstance(result, kind)]:
            blocks.append("\n".join([header, *rows]))
    return "\n\n".join(blocks)


def ranking(races: Sequence[Race]) -> str:
    """Where to look next: the routes that are furthest from their target, and then from the limit."""
    behind = sorted((race for race in races if race.margin), key=lambda race: race.margin or 0)
    far = sorted((race for race in races if race.limit), key=lambda race: race.share_of_limit or 0)
    return f"Least ahead:\n{tables(behind[:12])}\n\nFurthest from the limit:\n{tables(far[:8])}"


def chart(races: Sequence[Race]) -> str:
    """A line for each route that has a peer, with a dot for each kind of data, on a scale of doublings."""
    leads: dict[str, list[tuple[float, str]]] = {}
    for race in races:
        if race.lead:
            leads.setdefault(race.route, []).append((race.lead, race.data))
    left, step, top = 350, 20, 44
    bottom = top + step * len(leads)

    def x(lead: float) -> int:
        return round(left + 70 * (1 + math.log2(min(max(lead, 0.5), 64))))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="870" height="{bottom + 10}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="16" font-weight="bold">Times the speed of the fastest peer, for each kind of data</text>',
    ]
    for tick in [1, 2, 4, 8, 16, 32, 64]:
        colour = {1: "black", 2: "#c33"}.get(tick, "#ddd")
        parts.append(f'<path d="M{x(tick)} {top - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x(tick)}" y="{top - 9}" text-anchor="middle">{tick}×</text>')
    for index, (route, dots) in enumerate(leads.items()):
        y = top + step * index + 10
        parts.append(f'<text x="{left - 8}" y="{y + 4}" text-anchor="end">{escape(route)}</text>')
        parts.append(f'<path d="M{x(min(dots)[0])} {y}H{x(max(dots)[0])}" stroke="#9bd" stroke-width="3"/>')
        parts += [
            f'<circle cx="{x(lead)}" cy="{y}" r="4" fill="#258"><title>{escape(data)}: {lead:.2f}×</title></circle>'
            for lead, data in dots
        ]
    return "\n".join([*parts, "</svg>\n"])


def publish(page: Path, sections: dict[str, list[Race | Figure]]) -> None:
    """Replaces the figures between the page's two markers, and the chart beside it."""
    text = "".join(f"\n### {title}\n\n{tables(results)}\n" for title, results in sections.items())
    figures = re.compile(r"(?<=<!-- figures -->\n).*(?=\n<!-- end of figures -->)", re.DOTALL)
    page.write_text(figures.sub(lambda _: text, page.read_text()))
    races = [result for results in sections.values() for result in results if isinstance(result, Race)]
    page.with_suffix(".svg").write_text(chart(races))
