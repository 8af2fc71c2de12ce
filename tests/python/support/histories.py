"""Seeded histories of one array in a group, with failures, beside a NumPy model of it."""

import contextlib
import functools
import itertools
import os
import warnings
from typing import NamedTuple

import numpy as np
import pytest
import zarr

import zarrjet as zj
from failing import ONCE

LAYOUTS = [
    {"dtype": "int32", "chunks": (2, 3), "fill_value": -1},
    {"dtype": "float32", "chunks": (2, 3), "fill_value": -1},
    {"dtype": "int32", "chunks": (3, 2), "fill_value": -1},
    {"dtype": "int32", "chunks": (2, 3), "fill_value": -1, "compressors": "zstd"},
    {"dtype": "int16", "chunks": (1, 2), "shards": (3, 4), "fill_value": 7},
]


class State(NamedTuple):
    layout: int
    values: np.ndarray

    def __eq__(self, other):
        return other is not None and self.layout == other.layout and same(self.values, other.values)


def same(a, b):
    return a.dtype == b.dtype and np.array_equal(a, b)


class History:
    def __init__(self, place, zarr_format, seed):
        self.place, self.zarr_format = place, zarr_format
        self.rng = np.random.default_rng(seed)
        self.context = zj.Context("cpu", threads=2)
        self.layouts = LAYOUTS if zarr_format == 3 else LAYOUTS[:-1]
        self.numbers = itertools.count(10)
        self.state = None
        self.replacements = 0
        # With that count when each was opened.
        self.handles = []
        self.failures = 0
        # Whether a failure may have left the consolidated copy behind.
        self.copy_is_sure = True
        self.open("", "a", zarr_format=zarr_format).consolidate()

    def run(self, rounds):
        steps = [
            self.create,
            self.assign,
            self.append,
            self.resize,
            self.resize,
            self.set_attribute,
        ]
        self.create(may_fail=False)
        for may_fail in [False, True] * rounds:
            for index in self.rng.permutation(len(steps)):
                steps[index](may_fail)
                self.use_old_handles()

    def open(self, path, mode="r+", **options):
        return self.context.open(self.place.location(path), mode, **self.place.options, **options)

    def reopen(self):
        """By its own path or through its group, and it stays as an old handle."""
        through_group = self.copy_is_sure and self.rng.random() < 0.5
        array = self.open("")["a"] if through_group else self.open("a")
        self.handles = [*self.handles[-3:], (self.replacements, array)]
        return array

    def fresh(self, shape, layout):
        numbers = [next(self.numbers) % 30000 for _ in range(int(np.prod(shape)))]
        return np.reshape(numbers, shape).astype(self.layouts[layout]["dtype"])

    def shape(self):
        return tuple(int(n) for n in self.rng.integers(1, 7, 2))

    def observe(self):
        """What zarr-python finds."""
        try:
            array = zarr.open_array(self.place.judged(), path="a", mode="r")
        except (FileNotFoundError, zarr.errors.NodeNotFoundError):
            return None
        return State(array.attrs["layout"], array[...])

    def check(self, expected):
        self.state = self.observe()
        assert self.state == expected, (self.state, expected)
        assert same(self.open("a", "r")[...], expected.values)
        if self.copy_is_sure:
            with warnings.catch_warnings(action="ignore"):
                consolidated = self.place.consolidates or None
                group = zarr.open_group(
                    self.place.judged(), mode="r", use_consolidated=consolidated
                )
            assert same(group["a"][...], expected.values)
            assert same(self.open("", "r")["a"][...], expected.values)

    def perform(self, plan, may_fail):
        """`plan` gives a change, the state after it, and a judge of the state after a failure.

        With `may_fail`, each of the change's store operations fails in its turn.
        """
        fault = self.rng.choice(self.place.faults).item()
        for operations in itertools.count() if may_fail else [-1]:
            change, new, may_remain = plan()
            struck, failed = self.place.attempt(change, operations, fault)
            if not failed:
                self.copy_is_sure = True if self.publishes else self.copy_is_sure
                self.check(new)
                if not struck:
                    return
                continue
            self.failures += 1
            self.copy_is_sure = False
            old, self.state = self.state, self.observe()
            note = f"fault {fault} after {operations} operations: {old} became {self.state}"
            assert may_remain(self.state, fault == ONCE), note
            if self.state is None:
                with pytest.raises(zj.NotFoundError):
                    self.open("a")
            else:
                assert same(self.open("a", "r")[...], self.state.values), note
                # Through a copy that is out of date, there are right values or none.
                with contextlib.suppress(zj.Error):
                    seen = self.open("", "r")["a"][...]
                    assert same(seen, self.state.values[tuple(map(slice, seen.shape))]), note

    def create(self, may_fail):
        layout, shape = int(self.rng.integers(len(self.layouts))), self.shape()
        with_data, through_group = self.rng.random() < 0.7, self.rng.random() < 0.5
        options = self.layouts[layout] | {"attributes": {"layout": layout}, "overwrite": True}

        def plan():
            old, values = self.state, self.fresh(shape, layout)
            if not with_data:
                values[...] = options["fill_value"]
            given = options | ({"data": values} if with_data else {"shape": shape})
            if through_group:
                change = functools.partial(self.open("").create_array, "a", **given)
            else:
                given |= self.place.options | {"zarr_format": self.zarr_format}
                change = functools.partial(self.context.create, self.place.location("a"), **given)
            new = State(layout, values)

            def may_remain(state, undone):
                if state is None:
                    return old is None or not self.place.swaps
                return state == old or (state == new and not undone)

            return change, new, may_remain

        self.publishes = True
        self.perform(plan, may_fail)
        self.replacements += 1

    def assign(self, may_fail):
        def plan():
            (layout, old), array = self.state, self.reopen()
            key = tuple(slice(self.rng.integers(n), None) for n in old.shape)
            values = old.copy()
            values[key] = self.fresh(old[key].shape, layout)
            lengths = self.layouts[layout].get("shards", self.layouts[layout]["chunks"])
            starts = itertools.product(*map(range, (0, 0), old.shape, lengths))
            boxes = [np.s_[y : y + lengths[0], x : x + lengths[1]] for y, x in starts]

            def may_remain(state, _):
                found = state.values
                return all(same(found[b], old[b]) or same(found[b], values[b]) for b in boxes)

            return lambda: array.write(key, values[key]), State(layout, values), may_remain

        self.publishes = False
        self.perform(plan, may_fail)

    def append(self, may_fail):
        axis, count = int(self.rng.integers(2)), int(self.rng.integers(1, 4))

        def plan():
            old, array = self.state, self.reopen()
            shape = list(old.values.shape)
            shape[axis] = count
            added = self.fresh(shape, old.layout)
            new = State(old.layout, np.concatenate([old.values, added], axis))
            return (
                lambda: array.append(added, axis),
                new,
                lambda state, undone: state == old or (state == new and not undone),
            )

        self.publishes = True
        self.perform(plan, may_fail)

    def resize(self, may_fail):
        shape = self.shape()

        def plan():
            old, array = self.state, self.reopen()
            kept = old.values[: shape[0], : shape[1]]
            values = np.full(shape, self.layouts[old.layout]["fill_value"], kept.dtype)
            values[: kept.shape[0], : kept.shape[1]] = kept
            new = State(old.layout, values)
            self.publishes = shape != old.values.shape
            outcomes = old, State(old.layout, kept), new
            return lambda: array.resize(shape), new, lambda state, _: state in outcomes

        self.perform(plan, may_fail)

    def set_attribute(self, may_fail):
        def plan():
            old, attrs = self.state, self.reopen().attrs
            return lambda: attrs.update(note=next(self.numbers)), old, lambda state, _: state == old

        self.publishes = True
        self.perform(plan, may_fail)

    def use_old_handles(self):
        """One reads and writes rightly until the array is replaced, as far as that reaches."""
        for replacements, array in self.handles:
            now, values = self.state.layout, self.state.values.copy()
            last = tuple(n - 1 for n in array.shape)
            inside = all(np.less(last, values.shape))
            original = replacements == self.replacements
            if original and inside:
                assert same(array[...], values[tuple(map(slice, array.shape))])
                array[last] = values[last] = next(self.numbers) % 30000
            else:
                for use in (array.__getitem__, functools.partial(array.write, value=3)):
                    with pytest.raises(zj.SelectionError if original else zj.MetadataError):
                        use(last)
            self.state = State(now, values)
        self.check(self.state)


# More rounds, or another seed, explore further than CI has time to.
ROUNDS = int(os.environ.get("ZARRJET_HISTORY_ROUNDS", "1"))
SEED = int(os.environ.get("ZARRJET_HISTORY_SEED", "0"))


def follow(place, zarr_format):
    history = History(place, zarr_format, (SEED, zarr_format, len(type(place).__name__)))
    history.run(ROUNDS)
    assert history.failures > 20
