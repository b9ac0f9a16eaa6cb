"""The refinement methods: each turns a sample of a collection into a model that the engine applies."""

from msgspec.structs import replace

from refiner.core.arrays import Ints
from refiner.core.method import auto, fmbg, lgc, tag
from refiner.core.model import Model, Sample
from refiner.core.options import Options


def initial(labels: list[str], groups: list[Ints], options: Options) -> Model:
    """A model with no estimates, for before the first fit."""
    if options.method == "auto":
        return auto.initial(labels, groups, options)
    return tag.initial(labels, groups, options) if options.method == "tag" else lgc.initial(labels, groups, options)


def fit(sample: Sample) -> Model:
    """The model of the sample's chosen method. The same sample always gives the same model."""
    name = sample.options.method
    if not sample.batch.verdicts.size:
        return initial(sample.labels, sample.groups, sample.options)
    if name == "auto":
        return auto.fit(sample)
    model: Model = tag.fit(sample) if name == "tag" else fmbg.fit(sample) if name == "fmbg" else lgc.fit(sample)
    if sample.batch.opinions:  # the papers do not grade sources, but people still want to know
        note = f"; the method {name} takes it at its word regardless"
        model.sources = [replace(report, reason=report.reason + note) for report in auto.fit(sample).sources]
    return model
