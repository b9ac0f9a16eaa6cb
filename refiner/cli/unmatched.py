"""Telling the user of ids that match no image, and of settings that match nothing."""

from refiner.cli.inputs import note
from refiner.events import Configure
from refiner.questions import Summary


def note_unmatched(summary: Summary) -> None:
    if count := summary.without_vector:
        examples = summary.without_vector_examples[:5]
        listed = ", ".join(map(repr, examples)) + (", …" if count > len(examples) else "")
        note(
            f"{count:,} of {summary.items:,} ids {'matches' if count == 1 else 'match'} no image or vector, "
            f"and only their own evidence scores them: {listed}"
        )


def note_unknown_names(settings: Configure, summary: Summary) -> None:
    groups = settings.exclusive if isinstance(settings.exclusive, list) else []
    for kind, named, known in (
        ("source", settings.sources, {source.name for source in summary.sources}),
        ("view", settings.views, {view.name for view in summary.views if view.items}),
        ("label", [label for group in groups for label in group], set(summary.labels)),
    ):
        for name in named:
            if name not in known:
                note(f"a setting names the {kind} {name!r}, which has no data; is it misspelt?")
