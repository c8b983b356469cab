"""The SVG of WER against speed. Its colours are mid-tones, to suit light and dark backgrounds."""

import math
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

WIDTH, HEIGHT = 720, 440
LEFT, RIGHT, TOP, BOTTOM = 56, 700, 56, 384
TEXT_COLOUR = "#7a828c"
CURVE_COLOURS = ["#2f81f7", "#1a9c6b", "#d9730d"]


class Point(NamedTuple):
    speed: float
    wer_percent: float
    beam: float


def format_label(
    x: float, y: float, text: str, anchor: str = "middle", attributes: str = ""
) -> str:
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {attributes}>{escape(text)}</text>'
    )


def format_grid_line(x1: float, y1: float, x2: float, y2: float) -> str:
    path = f"M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"
    return f'<path d="{path}" stroke="{TEXT_COLOUR}" stroke-opacity="0.25"/>'


def format_curve(vertices: list[tuple[float, float, float]], colour: str) -> Iterator[str]:
    """Each vertex is x, y and the beam that labels it."""
    coordinates = " ".join(f"{x:.1f},{y:.1f}" for x, y, _ in vertices)
    yield f'<g fill="{colour}" font-size="11">'
    yield f'<polyline points="{coordinates}" fill="none" stroke="{colour}" stroke-width="2"/>'
    for x, y, beam in vertices:
        yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4"/>' + format_label(x - 4, y - 8, f"{beam:g}")
    yield "</g>"


def plot_wer_against_speed(curves: dict[str, list[Point]]) -> str:
    speeds = [point.speed for points in curves.values() for point in points]
    wers = [point.wer_percent for points in curves.values() for point in points]
    min_speed, max_speed = min(speeds) / 1.3, max(speeds) * 1.3
    tick = next(tick for tick in (2, 5, 10, 50, 500) if max(wers) - min(wers) < 9 * tick)
    min_wer = tick * math.floor(min(wers) / tick - 0.1)
    max_wer = tick * math.ceil(max(wers) / tick + 0.4)

    def get_x(speed: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(speed / min_speed) / math.log(max_speed / min_speed)

    def get_y(wer: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (wer - min_wer) / (max_wer - min_wer)

    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13" '
        f'fill="{TEXT_COLOUR}">',
        "<title>Word error rate against speed as the beam varies</title>",
    ]
    for speed in (digit * 10**power for power in range(5) for digit in (1, 2, 5)):
        if min_speed <= speed <= max_speed:
            x = get_x(speed)
            elements += (
                format_grid_line(x, TOP, x, BOTTOM),
                format_label(x, BOTTOM + 20, f"{speed}×"),
            )
    for wer in range(min_wer, max_wer + 1, tick):
        y = get_y(wer)
        elements += (
            format_grid_line(LEFT, y, RIGHT, y),
            format_label(LEFT - 8, y + 4, f"{wer}%", "end"),
        )
    x_title = "Speed on one core, times real time (log scale). Each point is marked with its beam."
    elements += (
        format_label(12, TOP - 24, "Word error rate", "start"),
        format_label((LEFT + RIGHT) / 2, HEIGHT - 12, x_title),
    )
    for index, (name, points) in enumerate(curves.items()):
        colour = CURVE_COLOURS[index]
        elements += format_curve(
            [(get_x(speed), get_y(wer), beam) for speed, wer, beam in points], colour
        )
        elements.append(
            format_label(
                220 + 165 * index,
                TOP - 24,
                f"● {name}",
                "start",
                f'fill="{colour}" font-weight="bold"',
            )
        )
    return "\n".join([*elements, "</svg>\n"])
