import jax
import jax.numpy as jnp
import numpy as np
import pytest

from facepose_jax import Face, gallery, load, save
from facepose_jax.gallery import Adapted, Gallery, Implicit, Mean, Templates, cosines, search
from facepose_jax.gallery.person_model import values_per_person
from facepose_jax.implicit import ImplicitModel, LinearBasis, Mirror, Prior, adapt, fit, yaw_pieces

noise = np.random.default_rng(1).normal
PRIOR = Prior(
    ImplicitModel(LinearBasis(2), jnp.array(noise(size=(4, 5, 6)))),
    jnp.array(noise(size=(4, 2, 5, 3))),
    Mirror(jnp.array([0, 1, 3, 2]), jnp.array(noise(size=(4, 6, 6))), jnp.array([-1.0, 1])),
)
every_kind = pytest.mark.parametrize(
    "kind",
    [Implicit(LinearBasis(2)), Implicit(yaw_pieces(3)), Adapted(PRIOR), Templates(), Mean()],
    ids=["linear", "piecewise", "adapted", "templates", "mean"],
)
enroll, score = jax.jit(gallery.enroll), jax.jit(gallery.score)


def faces(rng, *batch):
    weights = rng.random((*batch, 4)) * (rng.random((*batch, 4)) > 0.2)
    weights[..., 0] = 1
    return Face(
        *map(jnp.array, (rng.normal(size=(*batch, 4, 6)), rng.uniform(-1, 1, (*batch, 2)), weights))
    )


def part(tree, index):
    return jax.tree.map(lambda x: x[index], tree)


def cosine(probe, expected):
    a, b = (np.ravel(np.sqrt(probe.weights)[:, None] * x) for x in (probe.features, expected))
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def plain_score(kind, views, probe):
    """Synthesize the features, then compare."""
    if isinstance(kind, Templates):
        return max(
            cosine(probe, view) for view in np.sqrt(views.weights)[..., None] * views.features
        )
    if isinstance(kind, Mean):
        weights = np.broadcast_to(views.weights[..., None], views.features.shape)
        return cosine(probe, np.average(views.features, axis=0, weights=weights))
    if isinstance(kind, Adapted):
        usual = PRIOR.mean(probe.angles)
        own = Face(probe.features - usual, probe.angles, probe.weights)
        return cosine(own, adapt(PRIOR, views)(probe.angles) - usual)
    return cosine(
        probe, fit(kind.basis, views.angles, views.features, weights=views.weights)(probe.angles)
    )


@every_kind
def test_scores_equal_synthesis_followed_by_a_cosine(rng, kind):
    views, probes = faces(rng, 3, 7), faces(rng, 2)
    expected = [
        [plain_score(kind, part(views, p), part(probes, q)) for p in range(3)] for q in range(2)
    ]
    people = enroll(kind, views)
    np.testing.assert_allclose(score(people, probes), expected, atol=1e-5)
    np.testing.assert_allclose(score(people, part(probes, 1)), expected[1], atol=1e-5)


@every_kind
def test_blocks_change_nothing(rng, kind, monkeypatch):
    people, probes = enroll(kind, faces(rng, 11, 7)), faces(rng, 7)
    whole = np.array(score(people, probes))
    monkeypatch.setattr(cosines, "VALUES_PER_BLOCK", 3 * values_per_person(people.models))
    monkeypatch.setattr(cosines, "_PAIRS_AT_ONCE", 1)
    monkeypatch.setattr(search, "_PROBES_PER_BLOCK", 3)
    np.testing.assert_allclose(gallery.score(people, probes), whole, atol=1e-5)
    best = gallery.top_k(people, probes, k=5)
    np.testing.assert_array_equal(best.person, np.argsort(-whole)[:, :5])
    np.testing.assert_allclose(best.score, -np.sort(-whole)[:, :5], atol=1e-5)


def test_working_memory_does_not_grow_with_the_gallery(rng):
    def working_bytes(people):
        small = enroll(Implicit(LinearBasis(2)), faces(rng, 1, 7))
        grown = jax.tree.map(lambda x: jax.ShapeDtypeStruct((people, *x.shape[1:]), x.dtype), small)
        compiled = (
            jax.jit(gallery.top_k, static_argnames="k").lower(grown, faces(rng, 64), k=10).compile()
        )
        return compiled.memory_analysis().temp_size_in_bytes

    assert working_bytes(10_000_000) < 1.5 * working_bytes(1_000_000)


@pytest.mark.slow
@every_kind
def test_adding_people_equals_enrolling_them_apart(rng, kind):
    first, second, probes = faces(rng, 3, 7), faces(rng, 2, 9), faces(rng, 2)
    apart = np.hstack([score(enroll(kind, views), probes) for views in (first, second)])
    np.testing.assert_allclose(
        score(gallery.add(enroll(kind, first), second), probes), apart, atol=1e-5
    )


@every_kind
def test_a_removed_person_is_erased_and_never_returned(rng, kind):
    views = faces(rng, 3, 7)
    people = gallery.remove(enroll(kind, views), 1)
    assert not any(np.any(array[1]) for array in people.models)
    best = gallery.top_k(people, part(views, (1, 0)), k=10)
    assert sorted(best.person[:2]) == [0, 2]
    assert best.person[2:].tolist() == [-1]


def test_a_long_list_of_the_best_is_exact_with_ties_and_gaps(rng):
    people = gallery.select(enroll(Templates(), faces(rng, 500, 1)), rng.integers(500, size=5003))
    people, probes = gallery.remove(people, np.arange(0, 5000, 7)), faces(rng, 2)
    best = jax.jit(gallery.top_k, static_argnames="k")(people, probes, k=70)
    scores = np.array(score(people, probes))
    np.testing.assert_allclose(best.score, -np.sort(-scores)[:, :70], atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(scores, best.person, 1), best.score, atol=1e-6)
    assert (np.diff(best.person)[np.diff(best.score) == 0] > 0).all()


def test_ties_go_to_the_lower_index(rng):
    twins = part(faces(rng, 1, 7), np.zeros(3, int))
    assert gallery.top_k(enroll(Templates(), twins), part(twins, (0, 0)), k=3).person.tolist() == [
        0,
        1,
        2,
    ]


@every_kind
def test_an_empty_gallery_gives_empty_answers(rng, kind):
    nobody = gallery.select(enroll(kind, faces(rng, 3, 7)), jnp.zeros(0, int))
    assert (
        gallery.top_k(nobody, faces(rng, 2), k=3).person.shape
        == score(nobody, faces(rng, 2)).shape
        == (2, 0)
    )


@every_kind
def test_a_saved_gallery_scores_the_same(rng, kind, tmp_path):
    people, probes = enroll(kind, faces(rng, 3, 7)), faces(rng, 2)
    save(tmp_path / "gallery", people)
    np.testing.assert_array_equal(
        score(load(tmp_path / "gallery", Gallery), probes), score(people, probes)
    )


@pytest.mark.slow
@every_kind
def test_gradient_to_the_enrolled_views_matches_a_finite_difference(rng, kind):
    views, probe = faces(rng, 2, 7), faces(rng)
    direction = jnp.array(rng.normal(size=views.features.shape))

    @jax.jit
    def along(t):
        moved = Face(views.features + t * direction, views.angles, views.weights)
        return gallery.score(gallery.enroll(kind, moved), probe)[0]

    np.testing.assert_allclose(
        jax.grad(along)(0.0), (along(0.003) - along(-0.003)) / 0.006, atol=1e-3
    )


def test_putting_people_in_reserved_places_equals_adding_them_and_compiles_once(rng):
    kind, views, probes, traces = Adapted(PRIOR), faces(rng, 5, 7), faces(rng, 2), []
    put = jax.jit(lambda *a: traces.append(1) or gallery.put(*a), donate_argnums=0)
    people = jax.tree.map(jnp.copy, gallery.reserve(enroll(kind, part(views, slice(1))), 8))
    for person in range(1, 5):
        people = put(people, person, part(views, slice(person, person + 1)))
    scores = score(people, probes)
    np.testing.assert_allclose(scores[:, :5], score(enroll(kind, views), probes), atol=1e-5)
    assert np.isneginf(scores[:, 5:]).all() and len(traces) == 1
    with pytest.raises(ValueError, match="don't fit"):
        gallery.put(people, [0, 1], views)


@pytest.mark.parametrize(("bits", "error"), [(16, 0.001), (8, 0.008)])
def test_a_compact_gallery_finds_what_the_exact_one_does(rng, tmp_path, bits, error):
    views, probes = faces(rng, 300, 7), faces(rng, 40)
    looks = jnp.einsum("pk,knf->pnf", rng.normal(size=(300, 12)), rng.normal(size=(12, 4, 6)))
    views = Face(1e3 * (looks[:, None] + 0.3 * views.features), views.angles, views.weights)
    plain = Implicit(LinearBasis(2))
    kind = gallery.fit_compact(
        plain, views, probes, jax.random.key(0), dimensions=16, bits=bits, shortlist=20
    )
    save(tmp_path / "compact", gallery.remove(enroll(kind, views), np.arange(0, 300, 3)))
    people, exact = (
        load(tmp_path / "compact", Gallery),
        np.array(score(enroll(plain, views), probes)),
    )
    exact[:, ::3] = -np.inf
    np.testing.assert_allclose(score(people, probes), exact, atol=error)
    best = jax.jit(gallery.top_k, static_argnames="k")(people, probes, k=3)
    np.testing.assert_allclose(best.score, -np.sort(-exact)[:, :3], atol=error)
    np.testing.assert_allclose(np.take_along_axis(exact, best.person, 1), best.score, atol=error)
    few = gallery.top_k(gallery.select(people, [0, 1, 2]), part(probes, 0), k=3)
    assert sorted(few.person[:2]) == [1, 2] and few.person[2] == -1


def test_features_of_another_shape_are_refused(rng):
    probe = Face(jnp.ones((6, 4)), jnp.zeros(2), jnp.ones(6))
    with pytest.raises(ValueError, match=r"holds \(nodes, features\) = \(4, 6\)"):
        score(enroll(Templates(), faces(rng, 3, 7)), probe)


def test_galleries_on_different_bases_do_not_join(rng):
    kinds = Implicit(yaw_pieces(3)), Implicit(yaw_pieces(3, reach=1.0))
    with pytest.raises(ValueError, match="different bases"):
        gallery.join(*(enroll(kind, faces(rng, 3, 7)) for kind in kinds))


@pytest.mark.parametrize("change", [gallery.remove, gallery.select])
@pytest.mark.parametrize("people", [-1, [0, 3]])
def test_indices_outside_the_gallery_are_refused(rng, change, people):
    with pytest.raises(ValueError, match="no person"):
        change(enroll(Templates(), faces(rng, 3, 7)), people)
    with pytest.raises(ValueError, match="for a mask"):
        change(enroll(Templates(), faces(rng, 3, 7)), [False, False, True])


@every_kind
def test_integer_features_score_as_their_values_do(rng, kind):
    views = faces(rng, 3, 7)
    scores = []
    for dtype in (jnp.int32, jnp.float32):
        rounded = Face(jnp.round(9 * views.features).astype(dtype), views.angles, views.weights)
        scores.append(score(enroll(kind, rounded), part(rounded, 0)))
    np.testing.assert_allclose(*scores, atol=1e-6)
