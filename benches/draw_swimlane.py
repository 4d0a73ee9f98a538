"""Draws a tile program's swimlane for the docs: draw_swimlane.py TRACE.json PICTURE.svg"""

import json
import sys
from html import escape
from pathlib import Path

COLOURS = ["#c8553d", "#f2a541", "#4f86c6", "#5b9c6b"]
LEFT, WIDTH, LANE, MARGIN = 60, 820, 36, 10


def box(left: float, top: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{left:.1f}" y="{top}" width="{width:.1f}" height="{height}" fill="{colour}" stroke="white"/>'


def label(left: float, top: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(text)}</text>'


def draw(trace: str) -> str:
    tasks = [event for event in json.loads(trace)["traceEvents"] if event["ph"] == "X"]
    start = min(task["ts"] for task in tasks)
    span = max(task["ts"] + task["dur"] for task in tasks) - start
    kernels = dict.fromkeys(task["name"] for task in tasks)
    colours = {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(kernels)}
    cores = max(task["tid"] for task in tasks)
    legend = MARGIN + cores * LANE + 16
    width, height = LEFT + WIDTH + MARGIN, legend + MARGIN

    parts = [box(0, 0, width, height, "white")]
    parts += [label(MARGIN, MARGIN + core * LANE + 20, f"core {core}") for core in range(cores)]
    for task in tasks:
        left, top = LEFT + (task["ts"] - start) / span * WIDTH, MARGIN + (task["tid"] - 1) * LANE
        parts.append(box(left, top, task["dur"] / span * WIDTH, LANE - 4, colours[task["name"]]))
    for index, (name, colour) in enumerate(colours.items()):
        parts += [box(LEFT + 90 * index, legend - 11, 13, 13, colour), label(LEFT + 90 * index + 18, legend, name)]
    parts.append(label(LEFT + WIDTH, legend, f"{len(tasks)} tasks; time runs to the right", "end"))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" '
    return "\n".join([head + 'font-size="13">', *parts, "</svg>\n"])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(draw(Path(sys.argv[1]).read_text()))
