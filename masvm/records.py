"""Results as JSON values and numeric arrays, and back. Only registered classes are ever built."""

import dataclasses
import datetime
import decimal
import math
from collections.abc import Callable
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np
import pandas as pd

Class = TypeVar("Class", bound=type)

#: Metadata for a dataclass field that a file leaves out. It takes its default on loading.
UNSAVED = MappingProxyType({"saved": False})

_CLASSES: dict[str, type] = {}
_NUMERIC_KINDS = "biufmM"

# Labels that JSON lacks, each with the function that reads its text. Subclasses come first.
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "float": (float, float),
    "nat": (type(pd.NaT), pd.Timestamp),
    "timestamp": (pd.Timestamp, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "timedelta": (datetime.timedelta, pd.Timedelta),
    "decimal": (decimal.Decimal, decimal.Decimal),
    "na": (type(pd.NA), lambda _: pd.NA),
}


def record(cls: Class) -> Class:
    """Let files hold this class, under its name.

    It is a dataclass, whose fields are saved, or has ``to_state()`` and ``from_state(state)``.
    """
    known = _CLASSES.setdefault(cls.__name__, cls)
    if known.__module__ != cls.__module__:
        raise TypeError(f"Two saved classes are named {cls.__name__}.")
    _CLASSES[cls.__name__] = cls
    return cls


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return `value` as JSON values. Numeric arrays move to `arrays`, and leave their position."""

    def tagged(tag: str, *parts: Any) -> dict[str, list[Any]]:
        return {tag: [encode(part, arrays) for part in parts]}

    if isinstance(value, np.generic) and value.dtype.kind in "biufUS":
        value = value.item()
    match value:
        case None | bool() | int() | str():
            return value
        case float() if math.isfinite(value):
            return value
        case _ if _CLASSES.get(type(value).__name__) is type(value):
            return {"record": [type(value).__name__, _state(value, arrays)]}
        case list():
            return [encode(item, arrays) for item in value]
        case tuple():
            return tagged("tuple", *value)
        case dict():
            return tagged("dict", list(value), list(value.values()))
        case bytes():
            return tagged("bytes", value.hex())
        case np.ndarray() if value.dtype.kind in _NUMERIC_KINDS:
            arrays.append(value)
            return {"array": [len(arrays) - 1]}
        case np.ndarray():
            return tagged("objects", value.ravel().tolist(), value.shape, value.dtype.str)
        case pd.Interval():
            return tagged("interval", value.left, value.right, value.closed)
        case pd.Index():
            return tagged(*_index_parts(value))
        case pd.Series():
            return tagged("series", value.to_numpy(), value.index, value.name)
        case pd.DataFrame():
            columns = [column.to_numpy() for _, column in value.items()]
            return tagged("frame", columns, value.index, value.columns)
    for tag, (kind, _) in _AS_TEXT.items():
        if isinstance(value, kind):
            return tagged("text", tag, str(value))
    raise TypeError(f"A value of type {type(value).__name__} cannot be saved: {value!r}")


def _state(value: Any, arrays: list[np.ndarray]) -> Any:
    if hasattr(value, "to_state"):
        return encode(value.to_state(), arrays)
    fields = [f.name for f in dataclasses.fields(value) if f.init and f.metadata.get("saved", True)]
    return {name: encode(getattr(value, name), arrays) for name in fields}


def _index_parts(index: pd.Index) -> tuple[Any, ...]:
    match index:
        case pd.RangeIndex():
            return "range", index.start, index.stop, index.step, index.name
        case pd.MultiIndex():
            return "levels", *map(index.get_level_values, range(index.nlevels))
        case pd.CategoricalIndex():
            return "categories", index.codes, index.categories, index.ordered, index.name
        case pd.PeriodIndex():
            return "periods", index.asi8, index.freqstr, index.name
        case pd.DatetimeIndex() if index.tz is not None:
            return "zoned", index.tz_convert(None), _zone_name(index.tz)
    if isinstance(index.dtype, np.dtype) and index.dtype.kind in _NUMERIC_KINDS:
        return "index", index.to_numpy(), None, index.name
    as_text = (kind for kind, _ in _AS_TEXT.values())
    kinds: tuple[Any, ...] = (int, str, bytes, tuple, type(None), np.number, pd.Interval, *as_text)
    # A row's label can be any object, such as a UUID. Its text still identifies the row.
    labels = [label if isinstance(label, kinds) else str(label) for label in index.tolist()]
    # A reader may not have pyarrow, so pandas chooses a type for its labels.
    dtype = None if isinstance(index.dtype, pd.ArrowDtype) else str(index.dtype)
    return "index", labels, dtype, index.name


def _zone_name(zone: datetime.tzinfo) -> str:
    """Name a time zone. One that has neither a name nor a fixed offset becomes UTC."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name or str(datetime.timezone(zone.utcoffset(None) or datetime.timedelta(0)))


def _objects(items: list[Any], shape: tuple[int, ...], dtype: str) -> np.ndarray:
    return np.fromiter(items, dtype=dtype, count=len(items)).reshape(shape)


def _frame(columns: list[np.ndarray], index: pd.Index, names: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns)), index=index).set_axis(names, axis=1)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "bytes": bytes.fromhex,
    "text": lambda tag, text: _AS_TEXT[tag][1](text),
    "objects": _objects,
    "interval": pd.Interval,
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "frame": _frame,
    "index": lambda values, dtype, name: pd.Index(values, dtype, name=name, tupleize_cols=False),
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "levels": lambda *levels: pd.MultiIndex.from_arrays(levels),
    "categories": lambda codes, categories, ordered, name: pd.CategoricalIndex(
        pd.Categorical.from_codes(codes, categories, ordered), name=name
    ),
    "periods": lambda ordinals, freq, name: pd.PeriodIndex.from_ordinals(
        ordinals, freq=freq, name=name
    ),
    "zoned": lambda utc, zone: utc.tz_localize("UTC").tz_convert(zone),
}


def decode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Undo `encode`."""
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, parts),) = value.items()
    if tag == "array":
        return arrays[parts[0]]
    if tag != "record":
        return _BUILDERS[tag](*decode(parts, arrays))
    name, state = parts
    cls = _CLASSES[name]
    if hasattr(cls, "from_state"):
        return cls.from_state(decode(state, arrays))
    return cls(**{field: decode(item, arrays) for field, item in state.items()})
