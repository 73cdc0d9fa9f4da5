"""NV Fig. 8, as SVG."""

import polars as pl

_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 45, 540, 320
_LINES = (("accuracy", "From the patches", "#0b6bcb"), ("baseline", "Most frequent child", "#b3541e"))


def accuracy_figure(curve: pl.DataFrame) -> str:
    parts = []
    for tick in range(0, 101, 20):
        x, y = _x(tick / 100), _y(tick / 100)
        parts += [
            f'<path d="M{_x(0)},{y}H{_x(1)}M{x},{_y(0)}V{_y(1)}" stroke="#ddd"/>',
            _text(x, _y(0) + 20, f"{tick}%"),
            _text(_x(0) - 26, y + 4, f"{tick}%"),
        ]
    for place, (column, label, colour) in enumerate(_LINES):
        path = " ".join(f"{_x(share)},{_y(value)}" for share, value in curve.select("share", column).rows())
        parts += [
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2.5"/>',
            _text(_x(0.3 + 0.4 * place), 25, label, f'fill="{colour}" font-weight="bold"'),
        ]
    parts += [
        _text(_x(0.5), _y(0) + 45, "Points made more specific, surest first"),
        _text(-_y(0.5), 16, "Accuracy", 'transform="rotate(-90)"'),
    ]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 425" style="font:14px sans-serif">\n'
        "<title>Making point labels more specific</title>\n"
        '<rect width="640" height="425" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _x(share: float) -> float:
    return round(_LEFT + _WIDTH * share, 1)


def _y(share: float) -> float:
    return round(_TOP + _HEIGHT * (1 - share), 1)


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="middle" {style}>{words}</text>'
