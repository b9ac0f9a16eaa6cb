"""The refinement methods: each turns a sample of a collection into a model that the engine applies."""

from refiner.core.arrays import Ints
from refiner.core.method import auto
from refiner.core.model import Model, Sample
from refiner.core.options import Options


def initial(labels: list[str], groups: list[Ints], options: Options) -> Model:
    """A model with no estimates, for before the first fit."""
    return auto.initial(labels, groups, options)


def fit(sample: Sample) -> Model:
    """The model of the sample's chosen method. The same sample always gives the same model."""
    return auto.fit(sample)
