"""Keeps traced and compiled functions between processes, once that is asked for."""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import equinox
import jax

from facepose_jax.core.caching import cache_by_identity
from facepose_jax.io.atomic import replacing

_folder: Path | None = None


@dataclass(frozen=True)
class _Static:
    """A leaf that is no array, such as a network's activation function."""

    value: Any


def keep_compiled(folder: Path) -> None:
    """Turn on JAX's compilation cache in `folder`, and keep the library's traces there too.

    What it holds is run as code, so it is not used unless only this user can write to it.
    """
    global _folder
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.stat()
        private = os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o22)
        if private and os.access(folder, os.W_OK):
            _folder = folder
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@cache
def _build() -> str:
    """Everything but its arguments that a trace depends on."""
    source = b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))
    settings = sorted(
        (name, value) for name, value in os.environ.items() if name.startswith("JAX_")
    )
    return f"{hashlib.sha256(source).hexdigest()}{jax.__version__}{equinox.__version__}{settings}"


def _traced(flat: Callable[..., Any], shapes: tuple, path: Path) -> Callable[..., Any]:
    try:
        program, skeleton = pickle.loads(path.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):
        skeletons = []

        def leaves(*arguments: Any) -> list[Any]:
            results = flat(*arguments)
            skeletons.append(jax.tree.map(lambda _: 0, results))
            return jax.tree.leaves(results)

        program = jax.export.export(jax.jit(leaves))(*shapes).serialize()
        skeleton = skeletons[0]
        with contextlib.suppress(OSError), replacing(path) as draft:
            draft.write_bytes(pickle.dumps((program, skeleton)))
    call, tree = jax.jit(jax.export.deserialize(program).call), jax.tree.structure(skeleton)
    return lambda *arguments: jax.tree.unflatten(tree, call(*arguments))


def _is_ours(tree: Any) -> bool:
    """Whether no class in a pytree's structure has code that `_build` does not cover."""
    kind, _ = tree.node_data() or (tuple, None)
    known = kind.__module__.split(".")[0] in ("builtins", "equinox", "facepose_jax")
    return known and all(map(_is_ours, tree.children()))


@dataclass(frozen=True, eq=False)
class _Signature:
    """A pytree's structure, and each leaf's (shape, dtype) or static value."""

    tree: Any
    kinds: tuple

    def filled(self, arrays: Iterator[Any]) -> Any:
        leaves = [kind.value if isinstance(kind, _Static) else next(arrays) for kind in self.kinds]
        return jax.tree.unflatten(self.tree, leaves)


# Equal signatures are one object, and so quick to look up.
_signature = cache(_Signature)


def _flattened(value: Any) -> tuple[_Signature, list[Any]]:
    leaves, tree = jax.tree.flatten(value)
    kinds = tuple((x.shape, x.dtype) if hasattr(x, "dtype") else _Static(x) for x in leaves)
    return _signature(tree, kinds), [x for x in leaves if hasattr(x, "dtype")]


_flattened_once = cache_by_identity(_flattened)


def kept_jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit`, with keyword arguments and leaves that are no arrays as static.

    Tracing takes longer than loading compiled code, so traces are kept too. Those of users' classes
    are not, since their code may change unseen. A first argument that is a module, such as a graph,
    is flattened only once.
    """

    @cache
    def variant(folder: Path | None, first: _Signature, rest: _Signature, options: tuple) -> Any:
        def flat(*arrays: Any) -> Any:
            given = iter(arrays)
            return function(first.filled(given), *rest.filled(given), **dict(options))

        kinds = first.kinds + rest.kinds
        ours = _is_ours(first.tree) and _is_ours(rest.tree)
        if folder is None or not ours or any(isinstance(kind, _Static) for kind in kinds):
            return jax.jit(flat)
        key = f"{_build()}{jax.default_backend()}{function.__name__}{first}{rest}{options}"
        shapes = tuple(jax.ShapeDtypeStruct(*kind) for kind in kinds)
        return _traced(flat, shapes, folder / f"{hashlib.sha256(key.encode()).hexdigest()}.trace")

    def call(first: Any, *rest: Any, **options: Any) -> Any:
        head, weights = (_flattened_once if isinstance(first, equinox.Module) else _flattened)(
            first
        )
        tail, arrays = _flattened(rest)
        return variant(_folder, head, tail, tuple(options.items()))(*weights, *arrays)

    return call
