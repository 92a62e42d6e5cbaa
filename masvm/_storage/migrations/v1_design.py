"""The recipe for a design, from version 1 to version 2."""

from typing import Any

from masvm._storage.codec import Record


def _encoder(fields: dict[str, Any]) -> Record:
    return Record("encoder", dict(zip(*fields["dict"], strict=True)))


STEPS = {"Encoder": _encoder}
