"""Keeps traced and compiled functions between processes, once that is asked for."""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import equinox
import jax

from facepose_jax.io.atomic import replacing

_folder: Path | None = None


def keep_compiled(folder: Path) -> None:
    """Turn on JAX's compilation cache in `folder`, and keep the pipeline's traces there too.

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


def kept_jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit` with static keyword arguments. Tracing takes longer than loading compiled code."""

    @cache
    def variant(folder: Path | None, tree: Any, kinds: tuple, options: tuple) -> Callable[..., Any]:
        def flat(*leaves: Any) -> Any:
            return partial(function, **dict(options))(*jax.tree.unflatten(tree, leaves))

        if folder is None:
            return jax.jit(flat)
        key = f"{_build()}{jax.default_backend()}{function.__name__}{tree}{kinds}{options}"
        shapes = tuple(jax.ShapeDtypeStruct(*kind) for kind in kinds)
        return _traced(flat, shapes, folder / f"{hashlib.sha256(key.encode()).hexdigest()}.trace")

    def call(*arguments: Any, **options: Any) -> Any:
        leaves, tree = jax.tree.flatten(arguments)
        kinds = tuple((x.shape, x.dtype) for x in leaves)
        return variant(_folder, tree, kinds, tuple(options.items()))(*leaves)

    return call
