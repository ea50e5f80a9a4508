"""The classes and functions that a saved file may name. Nothing else is ever constructed."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

Part = TypeVar("Part")
_BY_TAG: dict[str, Any] = {}
_TAGS: dict[Any, str] = {}


class UnregisteredPartError(ValueError):
    """A class or function cannot be saved or loaded, since `register` has not been told of it."""


def _place(part: Any) -> str:
    return f"{getattr(part, '__module__', '')}.{getattr(part, '__qualname__', part)}"


def field_names(kind: type) -> tuple[str, ...]:
    """Those of a dataclass or `NamedTuple`."""
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return kind._fields  # type: ignore[attr-defined]


def register(tag: str) -> Callable[[Part], Part]:
    """Let a class or a function be saved in a file, and loaded from one.

    A file holds the tag and the values of the fields, never code. So the program that loads it must
    register the same tag first. Fields may hold arrays, numbers, strings, bytes, None, tuples,
    lists, dictionaries with string keys, and other registered classes and functions. The layers of
    `equinox.nn` and the functions of `jax.nn` are registered already.

    Args:
        tag: the name in the file, such as "mylab.ResNet". Keep it when the class moves.

    Returns:
        A decorator for an equinox module, another dataclass, a `NamedTuple` or a function.

    Raises:
        ValueError: if the tag belongs to something else. Defining a class again, as in a notebook,
            replaces the earlier one.

    Examples:
        >>> @fp.register("example.Scale")
        ... class Scale(eqx.Module):
        ...     factor: float
        >>> fp.save("scale.facepose", Scale(2.0))
        >>> fp.load("scale.facepose", Scale)
        Scale(factor=2.0)
    """
    if not isinstance(tag, str):
        raise TypeError('give the tag, as in @register("mylab.Name")')

    def decorate(part: Part) -> Part:
        if isinstance(part, type) and not (
            dataclasses.is_dataclass(part) or hasattr(part, "_fields")
        ):
            raise TypeError(f"{_place(part)} is no equinox module, dataclass or NamedTuple")
        if _place(taken := _BY_TAG.get(tag, part)) != _place(part):
            raise ValueError(f"the tag {tag!r} belongs to {_place(taken)}")
        _BY_TAG[tag], _TAGS[part] = part, tag
        return part

    return decorate


def tag_of(part: Any) -> str:
    """The name under which a class or function is saved."""
    if part not in _TAGS:
        raise UnregisteredPartError(
            f"cannot save {_place(part)}, which is not registered; decorate it with "
            '@facepose_jax.register("some.tag"), or keep what it is made from in its place'
        )
    return _TAGS[part]


def registered(tag: str) -> Any:
    """The class or function that is saved under this name."""
    if tag not in _BY_TAG:
        raise UnregisteredPartError(
            f"holds a {tag!r}, which is not registered; first import the code that registers it, "
            "or on the command line name its file with `facepose --parts FILE.py`"
        )
    return _BY_TAG[tag]


def construct(tag: str, values: dict[str, Any]) -> Any:
    """An object from its saved fields. Its `__init__`, which may take others, is not called."""
    kind = registered(tag)
    # A class may have gained fields with defaults since the file was saved.
    fields = getattr(kind, "__dataclass_fields__", {}).items()
    defaults = {name: x.default for name, x in fields if x.default is not dataclasses.MISSING}
    values = {name: defaults[name] for name in field_names(kind) if name in defaults} | values
    if set(values) != set(field_names(kind)):
        raise UnregisteredPartError(
            f"holds a {tag!r} with the fields {sorted(values)}, "
            f"but the registered class has {sorted(field_names(kind))}"
        )
    if issubclass(kind, tuple):
        return kind(**values)
    made = object.__new__(kind)
    for name, value in values.items():
        object.__setattr__(made, name, value)
    for base in kind.__mro__:
        if check := vars(base).get("__check_init__"):
            check(made)
    return made
