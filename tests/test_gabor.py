from dataclasses import replace

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage, signal

from facepose_jax import gabor

transform = jax.jit(gabor.transform, static_argnames="stride")


def kernels(x, y, scales=5, directions=8, sigma=2 * np.pi):
    """The defining formula, in float64."""
    for k in np.pi / 2 * 2 ** (-np.arange(scales) / 2):
        for angle in np.arange(directions) * np.pi / directions:
            envelope = k**2 / sigma**2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * sigma**2))
            wave = np.exp(1j * k * (np.cos(angle) * x + np.sin(angle) * y))
            yield envelope * (wave - np.exp(-(sigma**2) / 2))


def test_jets_match_the_reference_values(data):
    reference = np.load(data / "gabor_reference" / "jets.npz")
    image, (y, x) = jnp.array(reference["image"] / 255), reference["nodes_yx"].T
    bank = gabor.gabor_bank()
    expected = reference["magnitude"] * np.exp(1j * reference["phase"])
    for jets in (gabor.jets(bank, image, jnp.stack([x, y], 1)), transform(bank, image)[:, y, x].T):
        np.testing.assert_allclose(
            jets / np.linalg.norm(jets, axis=1, keepdims=True), expected, atol=1e-4
        )


@pytest.mark.parametrize(
    "options", [{}, {"scales": 4}, {"scales": 2, "directions": 5, "sigma": 2.0}, {"directions": 1}]
)
@pytest.mark.parametrize(("shape", "stride"), [((31, 140), 1), ((263, 130), 3)])
def test_transform_matches_convolution(rng, options, shape, stride):
    image = rng.random(shape)
    y, x = np.mgrid[-90:91, -90:91]
    expected = np.stack([signal.fftconvolve(image, k, "same") for k in kernels(x, y, **options)])
    found = transform(gabor.gabor_bank(**options), jnp.array(image), stride=stride)
    np.testing.assert_allclose(found, expected[:, ::stride, ::stride], atol=2e-5)


def test_a_learned_bank_is_exact_near_its_widths_and_nan_beyond(rng):
    image, planned = jnp.float32(rng.random((40, 150))), gabor.gabor_bank(scales=3)
    bank = replace(planned, frequencies=planned.frequencies / jnp.array([0.91, 1.09, 1.2]))
    found, expected = (
        transform(bank, image)[:, 9, 74],
        gabor.jets(bank, image, jnp.array([[74, 9]]))[0],
    )
    np.testing.assert_allclose(found[:16], expected[:16], atol=5e-5)
    assert np.isnan(found[16:]).all()


@pytest.mark.parametrize("shape", [(30, 26), (300, 260)])
def test_jets_are_exact_between_and_beyond_pixels(rng, shape):
    image, points = rng.random(shape), rng.uniform(-0.1, 1.1, (6, 2)) * shape[::-1]
    y, x = np.indices(image.shape)
    expected = [[np.sum(image * k) for k in kernels(px - x, py - y)] for px, py in points]
    found = jax.jit(gabor.jets)(gabor.gabor_bank(), jnp.array(image), jnp.array(points))
    np.testing.assert_allclose(found, expected, atol=2e-5)


def test_displacement_recovers_a_shift(rng):
    bank, image = (
        gabor.gabor_bank(),
        jnp.array(ndimage.gaussian_filter(rng.random((128, 128)), 1.5)),
    )
    starts, shifts = rng.uniform(50, 78, (40, 2)), rng.uniform(-3.5, 3.5, (40, 2))
    first, second = (gabor.jets(bank, image, jnp.array(p)) for p in (starts + shifts, starts))
    found = jax.vmap(gabor.displacement, (None, 0, 0))(bank, first, second)
    assert np.median(np.linalg.norm(found - shifts, axis=1)) < 0.4

    shifted = jax.vmap(lambda a, b: gabor.phase_similarity(bank, a, b))(first, second)
    in_place = jax.vmap(lambda a, b: gabor.phase_similarity(bank, a, b, shift=jnp.zeros(2)))(
        first, second
    )
    assert shifted.mean() > 0.85 > in_place.mean()


def test_similarities_match_their_formulas(rng):
    a, b = rng.normal(size=(2, 40)) + 1j * rng.normal(size=(2, 40))
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    first, second = jnp.array(a), jnp.array(b)
    by_phase = gabor.phase_similarity(gabor.gabor_bank(), first, second, shift=jnp.zeros(2))
    np.testing.assert_allclose(
        gabor.magnitude_similarity(first, second), abs(a) @ abs(b) / lengths, 1e-5
    )
    np.testing.assert_allclose(by_phase, np.vdot(a, b).real / lengths, 1e-4)


def test_gradients_are_finite_on_a_black_image():
    def similarity(bank, image, points):
        return gabor.phase_similarity(bank, *gabor.jets(bank, image, points))

    gradients = jax.jit(jax.grad(similarity, (0, 1, 2)))(
        gabor.gabor_bank(), jnp.zeros((16, 16)), jnp.ones((2, 2))
    )
    chex.assert_tree_all_finite(gradients)


def test_a_colour_image_is_refused():
    with pytest.raises(ValueError, match="gray"):
        gabor.transform(gabor.gabor_bank(), jnp.zeros((8, 8, 3)))
