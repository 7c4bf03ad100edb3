"""The codec: a record is a msgpack map from tag to value, without the fields that are zero."""

from __future__ import annotations

import dataclasses
import enum
import functools
import sys
import typing
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgpack

# Names and paths are bytes to Linux, and need not be UTF-8.
TEXT_ERRORS = "surrogateescape"

SomeEnum = TypeVar("SomeEnum", bound="Labelled")
SomeRecord = TypeVar("SomeRecord", bound="Record")
Reply = TypeVar("Reply", bound="Message")


class Labelled(enum.IntEnum):
    """An enum whose values have a `label`, which is what the commands print."""

    label: str

    def __new__(cls, value: int, label: str = "") -> Labelled:
        member = int.__new__(cls, value)
        member._value_ = value
        member.label = label
        return member

    @classmethod
    def _missing_(cls, value: object) -> Labelled | None:
        """A later release may send values that this one does not know."""
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._value_ = value
        member._name_ = member.label = f"UNKNOWN_{value}"
        return member

    @classmethod
    def zero(cls: type[SomeEnum]) -> SomeEnum:
        return cls(0)


@dataclasses.dataclass(repr=False)
class Record:
    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if value)
        return f"{type(self).__name__}({', '.join(shown)})"


class Message(Record):
    TAG: ClassVar[int]


class Request(Message, Generic[Reply]):
    WAITS: ClassVar[bool] = False

    @classmethod
    def reply_type(cls) -> type[Reply]:
        (named,) = typing.get_args(vars(cls)["__orig_bases__"][0])
        found: type[Reply] = getattr(sys.modules[cls.__module__], named.__forward_arg__)
        return found


class Field(NamedTuple):
    tag: int
    kind: type
    is_list: bool
    is_optional: bool


@functools.cache
def fields_of(kind: type) -> dict[str, Field]:
    hints = typing.get_type_hints(kind, include_extras=True)
    found = {}
    for name in (field.name for field in dataclasses.fields(kind)):
        hint, tag = typing.get_args(hints[name])
        inner = typing.get_args(hint) or (hint,)
        found[name] = Field(tag, inner[0], typing.get_origin(hint) is list, len(inner) > 1)
    return found


@functools.cache
def _fields_by_tag(kind: type) -> dict[int, tuple[str, Field]]:
    return {field.tag: (name, field) for name, field in fields_of(kind).items()}


def tags_of(kind: type, names: typing.Iterable[str]) -> list[int]:
    fields = fields_of(kind)
    try:
        return [fields[name].tag for name in names]
    except KeyError as unknown:
        raise TypeError(f"{kind.__name__} has no field {unknown}") from None


def _item_to_wire(kind: type, item: object, where: str) -> object:
    if not isinstance(item, (int, float) if kind is float else kind):
        raise TypeError(f"{where} takes {kind.__name__}, and was given {item!r}")
    if isinstance(item, Record):
        return _to_wire(item)
    return kind(item) if kind is float else item


def _to_wire(record: Record) -> dict[int, object]:
    packed: dict[int, object] = {}
    kind: type = type(record)
    for name, field in fields_of(kind).items():
        value, where = getattr(record, name), f"{kind.__name__}.{name}"
        if value is None or not (value or field.is_optional):
            continue
        if not field.is_list:
            packed[field.tag] = _item_to_wire(field.kind, value, where)
        elif isinstance(value, (str, bytes)):
            raise TypeError(f"{where} takes a list, and was given {value!r}")
        else:
            packed[field.tag] = [_item_to_wire(field.kind, item, where) for item in value]
    return packed


def _from_wire(kind: Any, value: Any) -> Any:
    if issubclass(kind, Labelled):
        return kind(value)
    if not issubclass(kind, Record):
        return value
    known, given = _fields_by_tag(kind), {}
    for tag, each in value.items():
        if tag in known:
            name, field = known[tag]
            convert = functools.partial(_from_wire, field.kind)
            given[name] = list(map(convert, each)) if field.is_list else convert(each)
    return kind(**given)


def encode(record: Record) -> bytes:
    return bytes(msgpack.packb(_to_wire(record), unicode_errors=TEXT_ERRORS))


def decode(kind: type[SomeRecord], data: bytes) -> SomeRecord:
    unpacked = msgpack.unpackb(data, strict_map_key=False, unicode_errors=TEXT_ERRORS)
    record: SomeRecord = _from_wire(kind, unpacked)
    return record
