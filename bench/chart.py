"""Draws each engine's speed, as a multiple of the peer's, as bars in an SVG file."""

from html import escape

from race import PEER

Results = dict[str, dict[str, float | str]]
"""By model and then engine: the seconds for a call, or why there are none."""

COLORS = {"onnx-compile": "#0b62c4", "OpenVINO": "#e0a030", "IREE": "#9aa0a6"}
LEFT, TOP, UNIT, BAR, GAP, LIMIT = 160, 56, 130, 9, 9, 4


def _text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    style = f'text-anchor="{anchor}" font-size="{size}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def _box(x: float, y: float, width: float, height: float, color: str) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{color}"/>'


def draw(results: Results, title: str) -> str:
    engines = [engine for engine in COLORS if any(engine in row for row in results.values())]
    pitch = BAR * len(engines) + GAP
    width, bottom = LEFT + UNIT * LIMIT + 40, TOP + pitch * len(results)
    parts = [_box(0, 0, width, bottom + 24, "white"), _text(8, 20, title, size=14)]
    for number, engine in enumerate(engines):
        x = LEFT + number * UNIT
        parts += [_box(x, 33, BAR, BAR, COLORS[engine]), _text(x + 14, 42, engine)]
    for times in range(LIMIT + 1):
        x = LEFT + times * UNIT
        parts.append(_box(x, TOP - 4, 1, bottom - TOP + 4, "#333" if times == 1 else "#ddd"))
        parts.append(_text(x, bottom + 15, PEER if times == 1 else f"{times}×", "middle"))
    for row, (model, seconds) in enumerate(results.items()):
        parts.append(_text(LEFT - 8, TOP + (row + 0.5) * pitch, model, "end"))
        for number, engine in enumerate(engines):
            own, peer, y = seconds[engine], seconds[PEER], TOP + row * pitch + number * BAR
            ratio = peer / own if isinstance(own, float) and isinstance(peer, float) else 0
            end = LEFT + min(ratio, LIMIT) * UNIT
            parts.append(_box(LEFT, y, end - LEFT, BAR - 1, COLORS[engine]))
            parts.append(_text(end + 4, y + BAR - 2, f"{ratio:.2f}" if ratio else str(own), size=9))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 24}"'
    return "\n".join([f'{head} font-family="sans-serif">', *parts, "</svg>\n"])
