"""Draws speed ratios as bars on a logarithmic axis."""

from math import log2
from xml.sax.saxutils import escape

ROW, TOP, MIDDLE, OCTAVE, WIDTH = 20, 40, 300, 70, 680
TICKS = (0.25, 0.5, 1, 2, 4, 8, 16)


def ratio_chart(title: str, ratios: dict[str, float]) -> str:
    bottom = TOP + ROW * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" font-size="12">',
        "<style>text { font-family: sans-serif }</style>",
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="22" font-size="14" font-weight="bold">{escape(title)}</text>',
    ]
    for tick in TICKS:
        x = MIDDLE + OCTAVE * log2(tick)
        parts.append(f'<path d="M{x} {TOP}V{bottom}" stroke="{"#444" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{tick}x</text>')
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, end = TOP + ROW * row, MIDDLE + OCTAVE * log2(ratio)
        colour = "#2a78b5" if ratio >= 1 else "#d9822b"
        parts.append(f'<text x="10" y="{y + 14}">{escape(name)}</text>')
        parts.append(f'<path d="M{MIDDLE} {y + 3}H{end:.1f}v14H{MIDDLE}z" fill="{colour}"/>')
        parts.append(f'<text x="{max(end, MIDDLE) + 5:.1f}" y="{y + 14}">{ratio:.2f}x</text>')
    return "\n".join([*parts, "</svg>\n"])
