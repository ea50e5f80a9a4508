"""Photos to names."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import jax

from facepose_jax.gallery import top_k
from facepose_jax.io.images import Photo
from facepose_jax.pipeline.batches import BATCH, in_batches
from facepose_jax.pipeline.compiled import kept_jit
from facepose_jax.pipeline.examine import examine
from facepose_jax.pipeline.recognizer import Roster
from facepose_jax.pipeline.results import Candidate, Result

_top_k = kept_jit(top_k)


def identify(
    roster: Roster,
    photos: Iterable[Photo],
    *,
    top: int = 5,
    max_faces: int = 1,
    smallest_face: float | None = None,
) -> Iterator[Result]:
    """As `examine`, with each face's `top` candidates, and its `match` unless it is a stranger."""
    rank = partial(_top_k, jax.device_put(roster.gallery), k=top)
    examined = examine(
        photos, recognizer=roster.recognizer, max_faces=max_faces, smallest_face=smallest_face
    )
    while results := list(islice(examined, BATCH)):
        ranked = iter(in_batches(rank, [r.face for r in results if r.face is not None]))
        for result in results:
            if result.face is None:
                yield result
                continue
            people, scores = (x.tolist() for x in next(ranked))
            places = zip(people, scores, strict=True)
            best = tuple(Candidate(roster.names[i], score) for i, score in places if i >= 0)
            known = bool(best) and scores[0] >= roster.threshold(people[0], result.face.angles)
            yield replace(result, match=best[0].name if known else None, candidates=best)
