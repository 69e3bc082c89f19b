"""The chart of speed-ups, as SVG."""

from pathlib import Path

SERIES = [("frequent", 0, "#2563eb"), ("quasi-periodic, all measures", 2, "#f59e0b")]
LEFT, WIDTH, ROW = 140, 480, 36


def write_chart(ratios, path):
    scale = WIDTH / max(max(row) for row in ratios.values())
    bottom = 50 + ROW * len(ratios)
    parts = [f'<rect width="680" height="{bottom + 26}" fill="white"/>']
    for number, (name, _, colour) in enumerate(SERIES):
        x = LEFT + 110 * number
        parts.append(
            f'<rect x="{x}" y="16" width="12" height="12" fill="{colour}"/><text x="{x + 17}" y="26">{name}</text>'
        )
    for row, (case, values) in enumerate(ratios.items()):
        y = 46 + ROW * row
        parts.append(f'<text x="{LEFT - 8}" y="{y + 17}" text-anchor="end">{case}</text>')
        for number, (_, column, colour) in enumerate(SERIES):
            top, length = y + 14 * number, values[column] * scale
            parts.append(f'<rect x="{LEFT}" y="{top}" width="{length:.0f}" height="13" fill="{colour}"/>')
            parts.append(f'<text x="{LEFT + length + 4:.0f}" y="{top + 11}">{values[column]:.1f}x</text>')
    peer = round(LEFT + scale)
    parts.append(f'<path d="M{peer} 40V{bottom}" stroke="black" stroke-dasharray="3"/>')
    parts.append(
        f'<text x="{peer - 6}" y="{bottom + 14}">1x: the faster of pyfim and rusket, on frequent patterns</text>'
    )
    font = 'font-family="sans-serif" font-size="12"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 {bottom + 26}" {font}>'
    Path(path).write_text("\n".join([opening, *parts, "</svg>\n"]))
