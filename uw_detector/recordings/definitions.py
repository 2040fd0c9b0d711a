"""Decodes a message by the definition that its bag carries: types change between distributions."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from uw_detector.recordings.bag_types import TYPES

HEADER = "std_msgs/msg/Header"
IDL_SEPARATOR = "=" * 80 + "\nIDL: "


def deserialise(data: memoryview, message_type: str, definition: str, ros1: bool) -> Any:
    """With ROS 2's field names. Humble's sqlite3 bags, and cut ones, have no definitions."""
    store = _store_for(message_type, definition, ros1)
    if store and ros1:
        # Unlike the library's own call, this allows what RealSense's recorder puts after a message.
        described = store.get_msgdef(message_type)
        return described.deserialize_ros1(data, 0, described.cls, store)[0]
    if ros1:
        data = TYPES.ros1_to_cdr(data, message_type)
    try:
        return (store or TYPES).deserialize_cdr(data, message_type)
    except SerdeError:
        if store or ros1:
            raise
        return _latest().deserialize_cdr(data, message_type)


@lru_cache
def _latest() -> Typestore:
    return get_typestore(Stores.LATEST)


@lru_cache
def _store_for(message_type: str, definition: str, ros1: bool) -> Typestore | None:
    """None for a definition that is absent or damaged."""
    with suppress(Exception):  # the parser and the code that it generates raise many kinds
        if IDL_SEPARATOR in definition:
            parts = (part.partition("\n")[2] for part in definition.split(IDL_SEPARATOR)[1:])
            types = {k: v for part in parts for k, v in get_types_from_idl(part).items()}
        else:
            types = get_types_from_msg(definition, message_type)
        if ros1:
            types = {
                name: (constants, [(field.lower(), kind) for field, kind in fields])
                for name, (constants, fields) in types.items()
            }
            # Converters describe ROS 1's header as ROS 2's.
            if HEADER in types and "seq" not in dict(types[HEADER][1]):
                return None
        for name in types.keys() & TYPES.fielddefs.keys():
            if not dict(TYPES.fielddefs[name][1]).keys() <= dict(types[name][1]).keys():
                return None
        store = get_typestore(Stores.EMPTY)
        store.register(types)
        store.get_msgdef(message_type)
        return store
    return None
