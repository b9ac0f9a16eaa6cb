"""The precision-recall plot of `refiner evaluate`."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from refiner.cli.common import shown
from refiner.evaluation import RECALLS, Measures
from refiner.formats.output import output


def draw_curves(curves: Mapping[str, Measures], path: Path) -> None:
    """The last curve is the one that stands out."""
    figure = Figure(figsize=(6.4, 4.4), dpi=150, layout="constrained")
    axes = figure.subplots()
    for number, (title, measures) in enumerate(curves.items(), 1):
        color, width = ("black", 2.4) if number == len(curves) else (None, 1.3)
        axes.plot(
            RECALLS, measures.curve, color=color, linewidth=width, label=f"{shown(title)} (mAP {measures.map:.3f})"
        )
    axes.set(xlabel="Recall", ylabel="Interpolated precision, mean over labels", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    for text in axes.legend(frameon=False).get_texts():
        text.set_parse_math(False)  # a source's name may hold dollar signs
    with output(path) as stream:
        figure.savefig(stream, format=path.suffix.lower().removeprefix("."))
