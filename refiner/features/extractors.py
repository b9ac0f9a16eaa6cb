"""Which extractor fills which view.

A collection records a view's extractor as a name. Names that come from events are only ever looked up among the
built-in extractors and those that the operator gave, so an event cannot make anyone open a path or fetch a model.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from refiner.errors import NoExtractor
from refiner.events import Configure, Matrix, Metric, ViewOptions

if TYPE_CHECKING:
    from PIL.Image import Image

    from refiner.questions import ViewReport

DEFAULT_MODEL = "facebook/dinov2-small"
_DEFAULT_VIEW = DEFAULT_MODEL.partition("/")[2]
TAGS_MODEL = "hashed-tags"
CLASSIC: dict[str, Metric] = {
    "gabor": "l2",
    "cdf97": "l2",
    "zernike": "l2",
    "haralick": "l2",
    "gist": "l2",
    "sift": "chi2",
}
_HUB_NAME = re.compile(r"\w[\w.-]*/(?P<name>\w[\w.-]*)(@[\w.-]+)?")


class _Family(NamedTuple):
    extra: str
    module: str
    libraries: list[str]


_NETWORKS = _Family("images", "refiner.features.network", ["torch", "transformers"])
_DESCRIPTORS = _Family("classic", "refiner.features.classic", ["cv2", "mahotas", "pywt", "skimage"])


class Steps(Protocol):
    """`prepare` sees one picture and may run on any thread; `finish` turns a batch of its results into vectors."""

    def prepare(self, picture: Image) -> Matrix: ...
    def finish(self, batch: Matrix) -> Matrix: ...


@dataclass(frozen=True)
class Extractor:
    model: str  # the name recorded with the view
    folder: Path | None = None

    @property
    def metric(self) -> Metric:
        return CLASSIC.get(self.model, "cosine")

    @property
    def extra(self) -> str:
        return self._family.extra

    @property
    def missing_libraries(self) -> list[str]:
        return [library for library in self._family.libraries if not find_spec(library)]

    @cached_property
    def steps(self) -> Steps:
        if missing := ", ".join(self.missing_libraries):
            raise NoExtractor(f"{self.model} needs {missing}: install refiner with its `{self.extra}` extra")
        steps: Steps = import_module(self._family.module).load(self.folder or self.model)
        return steps

    @property
    def _family(self) -> _Family:
        return _DESCRIPTORS if self.model in CLASSIC else _NETWORKS


def extractors_named(specs: Sequence[str] = ()) -> dict[str, Extractor]:
    """An extractor per view, from `[VIEW=]NAME` as a person typed it. No specs give the default model."""
    named: dict[str, Extractor] = {}
    for spec in specs or [DEFAULT_MODEL]:
        for view, extractor in _parse(spec).items():
            if named.setdefault(view, extractor) != extractor:
                raise NoExtractor(f"two extractors are given for the view {view!r}; tell them apart with VIEW=NAME")
    return named


def configuration(extractors: Mapping[str, Extractor]) -> Configure:
    """The event that makes a collection embed its images with these extractors."""
    return Configure(views={view: ViewOptions(metric=e.metric, model=e.model) for view, e in extractors.items()})


class Catalogue:
    """The extractors that this process may load: the built-in ones, and those its operator named."""

    def __init__(self, specs: Sequence[str] = ()) -> None:
        allowed = (extractor for spec in (DEFAULT_MODEL, "classic", *specs) for extractor in _parse(spec).values())
        self._by_model = {extractor.model: extractor for extractor in allowed}

    def installed(self) -> list[str]:
        return [model for model, extractor in self._by_model.items() if not extractor.missing_libraries]

    def for_views(self, models: Mapping[str, str]) -> dict[str, Extractor]:
        for view, model in models.items():
            if model not in self._by_model:
                raise NoExtractor(
                    f"view {view!r} is made by {model!r}, which is not allowed here: "
                    "allow that model or its folder with --extractor, or delete the view"
                )
        return {view: self._by_model[model] for view, model in models.items()}


def models_for(recorded: Mapping[str, str | None]) -> dict[str, str]:
    """The views that an image fills, given each view's recorded model. Where none is recorded, the default."""
    return _of_pixels(recorded) or {_DEFAULT_VIEW: DEFAULT_MODEL}


def _of_pixels(models: Mapping[str, str | None]) -> dict[str, str]:
    return {view: model for view, model in models.items() if model and model != TAGS_MODEL}


def recorded(views: Iterable[ViewReport], local: Sequence[str] = ()) -> dict[str, Extractor]:
    """The extractors that made a collection's views."""
    models = _of_pixels({view.name: view.model for view in views})
    if not models:
        raise NoExtractor(
            "no image of the collection has been embedded here so far, so give examples as ids or vectors"
        )
    return Catalogue(local).for_views(models)


def _parse(spec: str) -> dict[str, Extractor]:
    if spec == "classic":
        return {name: Extractor(name) for name in CLASSIC}
    view, _, name = ("", "", spec) if Path(spec).is_dir() else spec.rpartition("=")
    if name in CLASSIC:
        return {view or name: Extractor(name)}
    if name and (folder := Path(name).expanduser().resolve()).is_dir():
        return {view or folder.name: Extractor(_fingerprint(folder), folder)}
    if hub := _HUB_NAME.fullmatch(name):
        return {view or hub["name"]: Extractor(name)}
    raise NoExtractor(f"{name!r} is not a folder, a hub model (OWNER/NAME), `classic` or one of {', '.join(CLASSIC)}")


def _fingerprint(folder: Path) -> str:
    """A folder is known by its contents, since its path differs between machines and its weights may be replaced."""
    if not (weights := sorted(folder.glob("*.safetensors"))):
        raise NoExtractor(f"{folder} holds no .safetensors weights; pickled weights are not loaded")
    digest = hashlib.sha256()
    for path in [*weights, *sorted(folder.glob("*config.json"))]:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"local:{digest.hexdigest()[:16]}"
