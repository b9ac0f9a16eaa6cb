"""Events in, refined scores out: the one engine behind the service, file mode and notebooks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refiner.core import method, sampling, state
from refiner.core.answers import Answers
from refiner.core.arrays import Floats, Ints
from refiner.core.compiled import in_turns, one_blas_thread
from refiner.core.contents import Contents, Upheaval
from refiner.core.model import Model, Sample
from refiner.core.options import Options
from refiner.core.quality import QualityMeter
from refiner.core.rehearsal import rehearse
from refiner.core.scoreboard import SUREST, Changes, Scoreboard
from refiner.core.solution import Solution
from refiner.core.summary import summarise
from refiner.events import Configure, Delete, Event, Verdicts
from refiner.questions import Answer, Question, Summary
from refiner.table import ScoreTable

# One for all engines, so that a worker with many collections leaves cores for the fast path.
_fitter = ThreadPoolExecutor(1, thread_name_prefix="fit")
_BULK = 0.25  # a batch that touches this share of a large collection would be solved twice if it did not wait for a fit


class Engine:
    """`apply` records an event, `refresh` is the fast path, and `upkeep` is a slice of the slow one.

    The slow path fits a model on another thread, builds its solution beside the one in use, and then swaps them.
    """

    def __init__(self, contents: Contents | None = None, quality: QualityMeter | None = None) -> None:
        self.contents = contents = contents or Contents()
        self.items = contents.items
        self.settled_mark: Any = None  # the newest mark given to `refresh` with which the estimates have caught up
        self._quality, self._board = quality or QualityMeter(), Scoreboard(contents)
        self._solution = Solution(contents, method.initial([], [], contents.options))
        self._next: Solution | None = None
        self._fit: Future[Model] | None = None
        self._renewal: Iterator[bool] | None = None
        self._mark: Any = None
        self._fresh = False

    @property
    def labels(self) -> list[str]:
        return self._board.labels

    @property
    def options(self) -> Options:
        return self.contents.options

    @property
    def packed(self) -> Floats:
        return self._board.packed

    @property
    def settled(self) -> bool:
        idle = self._renewal is None and not self.contents.drift.matters
        return self._fresh and idle and self._solution.field.converged

    @property
    def fitting(self) -> bool:
        """Whether the slow path waits for the other thread."""
        return self._fit is not None and not self._fit.done()

    def apply(self, event: Event, at: int = 0) -> None:
        """`at` is the event's time in milliseconds. After BadEvent, nothing has changed."""
        graded = self._graded(event) if isinstance(event, Verdicts) else None
        self.contents.apply(event, at)
        self._fresh = False
        if graded:
            self._quality.record(*graded)
        match event:
            case Verdicts():
                self._quality.keep_standing(self._stands, {*event.positive, *event.negative, *event.clear})
            case Delete(labels=[]):
                self._quality.keep_standing(self._stands, set(event.ids))
            case Delete() | Configure():
                self._quality.keep_standing(self._stands)

    def refresh(self, mark: Any = None) -> None:
        """Make every applied event show in the scores, under the present estimates."""
        contents, self._mark = self.contents, self._mark if mark is None else mark
        if contents.drift.matters:
            contents.regroup()
        touched = contents.touched.take()
        bulk = contents.drift.matters and sampling.is_partial(contents) and len(touched) > _BULK * len(self.items)
        with one_blas_thread:
            if bulk or contents.upheaval == Upheaval.ESTIMATES:
                self._start_over(self._link_and_fit(touched))
            elif contents.upheaval:
                contents.link(touched)
                self._start_over(self._covering(self._solution.model, self.labels))
            else:
                rewired = contents.link(touched)
                for solution in filter(None, (self._solution, self._next)):
                    solution.note(touched, rewired)
                self._read_out(self._solution.follow())
        self._fresh = True
        self._note_settled()

    def upkeep(self, may_fit: bool = True) -> bool:
        """Do a slice of the slow path, if there is one to do now. Without `may_fit`, no new fit begins."""
        if not self._fresh:
            self.refresh()
        if may_fit and self._renewal is None and self.contents.drift.matters:
            self._renewal = self._renewing()
        with one_blas_thread:
            worked = self._renewal is not None and next(self._renewal)
            if not self._solution.field.converged:
                self._read_out(self._solution.field.finish_slice())
                worked = True
        self._note_settled()
        return worked

    def settle(self) -> None:
        while not self.settled:
            if not self.upkeep() and self._fit:
                wait([self._fit])

    def take_changes(self) -> Changes:
        return self._board.take()

    def table(self) -> ScoreTable:
        rows = self.items.living()
        return ScoreTable.unpack(self.items.named(rows), self.labels, self.packed[rows].astype(np.float32, copy=False))

    def summary(self) -> Summary:
        return summarise(self.contents, self._solution.model, self._quality.report())

    def answer(self, question: Question[Answer]) -> Answer:
        if not self._fresh:
            self.refresh()
        with one_blas_thread:
            return Answers(self.contents, self._solution, self.packed).to(question)

    def capture(self) -> Iterator[tuple[str, NDArray[Any]]]:
        """The state as it is now, as named arrays, which another thread may take at its own pace."""
        if not self._fresh:
            self.refresh()
        return state.capture(self.contents, self._quality)

    @classmethod
    def restored(cls, arrays: Mapping[str, NDArray[Any]]) -> Engine:
        engine = cls(*state.restore(arrays))
        engine.refresh()
        return engine

    def _link_and_fit(self, touched: Ints) -> Model:
        """New estimates at once, in place of any that the slow path is making."""
        self._renewal = self._fit = None
        self.contents.drift.reset()
        if not sampling.is_partial(self.contents):
            self.contents.link(touched)
            return _fitted(sampling.draw(self.contents))
        with ThreadPoolExecutor(1) as beside:
            fit = beside.submit(_fitted, sampling.draw(self.contents))
            self.contents.link(touched)
            return fit.result()

    def _start_over(self, model: Model) -> None:
        """Solve afresh, after a change that bears on every score."""
        self._solution, self._next, self.contents.upheaval = self._solution.successor(model), None, Upheaval.NONE
        for _ in self._solution.building():
            pass
        self._board.relabel()
        self._read_out(np.arange(len(self.items.names)))

    def _renewing(self) -> Iterator[bool]:
        """The slow path. Yields whether it did any work."""
        mark, labels = self._mark, self.labels
        self.contents.drift.reset()
        self._fit = _fitter.submit(_fitted, sampling.draw(self.contents))
        while not self._fit.done():
            yield False
        model, self._fit = self._fit.result(), None
        while (candidate := self._next) is None:
            candidate = self._next = self._solution.successor(self._covering(model, labels))
            for _ in candidate.building():
                yield True
                if self._next is None:  # a label or a view came meanwhile
                    break
        self._solution, self._next = candidate, None
        for rows in candidate.steps():
            self._read_out(rows)
            yield True
        self.settled_mark, self._renewal = mark, None
        yield True

    def _covering(self, model: Model, labels: list[str]) -> Model:
        """The model, which was made for those labels, extended to the present ones."""
        present = list(self.contents.columns)
        return model if present == labels else model.extended(present, self.contents.groups)

    def _read_out(self, changed: Ints) -> None:
        for rows, scores in in_turns(self._solution.log_odds, self._solution.slices(changed)):
            self._board.write(rows, *scores)

    def _note_settled(self) -> None:
        if self.settled:
            self.settled_mark = self._mark

    def _graded(self, event: Verdicts) -> tuple[list[tuple[str, str, bool]], Floats, Floats] | None:
        """Each verdict that is its item's first, with the input and the refined score before it."""
        if self.contents.upheaval or event.label not in self.contents.columns:
            return None
        positive, negative = self.items.known(event.positive), self.items.known(event.negative)
        rows, column = np.append(positive, negative), self.contents.columns[event.label]
        refined = self.packed[rows, column]
        estimated = (refined != 0) & (np.abs(refined) < SUREST + 1)  # not still pinned by a verdict just cleared
        first = estimated & ~self.contents.verdicts.mentions(rows)
        given = self._solution.model.own_log_odds(self.contents.batch(rows, with_vectors=False))[:, column]
        signs = (np.flatnonzero(first) < len(positive)).tolist()
        verdicts = [(id, event.label, sign) for id, sign in zip(self.items.named(rows[first]), signs, strict=True)]
        return verdicts, given[first], refined[first]

    def _stands(self, id: str, label: str, positive: bool) -> bool:
        ruling = None if (row := self.items.get(id)) is None else self.contents.verdicts.get(row, label)
        return ruling is not None and ruling.positive == positive


def _fitted(sample: Callable[[], Sample]) -> Model:
    with one_blas_thread:
        return method.fit(sample())


def warm_up() -> None:
    """Load every compiled kernel, or compile it on a first run, so that no event waits for that."""
    rehearse(Engine())
