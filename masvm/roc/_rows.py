"""Markers and covariates as arrays, split into controls and cases."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from masvm._util.arrays import Floats, Ints

#: The classes, in the order of every pair in this package.
CLASSES = ("controls", "cases")


@dataclass(frozen=True)
class ClassRows:
    """Rows of the two classes, with markers signed so that larger ones indicate disease.

    Attributes
    ----------
    X, y : lists of two arrays
    starts : ndarray, shape (terms + 1,)
        Term ``t`` owns the columns ``starts[t]:starts[t + 1]``.
    subjects : list of two arrays
        Each row's subject, numbered across both classes.
    repeated : bool
        Whether any subject has several rows.
    sources : list of two arrays
        Like `subjects`, but a resample's copies of one subject share a number.
    """

    X: list[Floats]
    y: list[Floats]
    starts: Ints
    subjects: list[Ints]
    repeated: bool
    sources: list[Ints]

    @classmethod
    def split(cls, X: Floats, y: Floats, case: np.ndarray, starts: Ints, subjects: Ints) -> Self:
        """Build a sample from rows in any order. Subjects are numbered from 0, without gaps."""
        rows = [~case, case]
        codes = [subjects[r] for r in rows]
        repeated = bool(subjects.max() + 1 < len(y))
        return cls([X[r] for r in rows], [y[r] for r in rows], starts, codes, repeated, codes)

    @property
    def sizes(self) -> Ints:
        """The rows in each class."""
        return np.array([len(y) for y in self.y])

    @property
    def subject_counts(self) -> Ints:
        """The subjects in each class."""
        return np.array([np.count_nonzero(np.bincount(codes)) for codes in self.subjects])

    @property
    def n_subjects(self) -> int:
        """One more than the largest subject number."""
        return 1 + int(max(codes.max() for codes in self.subjects))

    def columns(self, terms: np.ndarray) -> Ints:
        """Return the columns of the terms that a mask picks."""
        return np.flatnonzero(np.repeat(terms, np.diff(self.starts)))

    def take(self, rows: list[Ints]) -> "ClassRows":
        """Return the given rows of each class."""

        def pick(pair: list[np.ndarray]) -> list[np.ndarray]:
            return [values[r] for values, r in zip(pair, rows, strict=True)]

        subjects, sources = pick(self.subjects), pick(self.sources)
        return ClassRows(pick(self.X), pick(self.y), self.starts, subjects, self.repeated, sources)

    def resample(self, counts: Ints) -> "ClassRows":
        """Return ``counts[s]`` copies of each subject s, each copy a subject of its own."""
        first = np.cumsum(counts) - counts
        rows = [np.repeat(np.arange(len(codes)), counts[codes]) for codes in self.subjects]
        copies = self.take(rows)
        subjects = [
            first[codes] + np.arange(len(r)) - np.searchsorted(r, r)
            for codes, r in zip(copies.subjects, rows, strict=True)
        ]
        return ClassRows(copies.X, copies.y, self.starts, subjects, self.repeated, copies.sources)
