import chex
import jax
import numpy as np
import pytest
from matplotlib import pyplot

import facepose_jax as fp
from facepose_jax import plots


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


def test_a_location_is_drawn_on_its_landmarks_and_prints_its_pose(shoot):
    photo = shoot(1, (40, 0, 0))[0]
    location = next(fp.examine([photo])).location
    shown = plots.plot_location(photo, location).images[0]
    assert shown.get_extent() == [-0.5, 287.5, 215.5, -0.5]
    x, y = np.round(2 * location.landmarks[~location.hidden] + 0.5).astype(int).T
    assert np.mean(np.all(shown.get_array()[y, x] == (255, 238, 51), axis=1)) > 0.9
    assert f"yaw {np.degrees(location.pose[0]):.1f}°" in repr(location)
    assert "f32[2,47,2]" in repr(fp.core.stack([location] * 2))
    assert len(repr(fp.default_recognizer())) < 200


def test_the_bank_has_a_tile_for_each_kernel_with_its_peak_in_the_middle():
    bank = fp.gabor.gabor_bank(scales=2, directions=4)
    sheet = plots.plot_bank(bank).images[0].get_array()
    side = len(sheet) // 2
    chex.assert_shape(sheet, (2 * side, 4 * side))
    np.testing.assert_allclose(sheet[side // 2 :: side, side // 2 :: side], 1)
    assert sheet[side // 2, side // 2 + 2] < 0.2 < 0.8 < sheet[side // 2 + 2, side // 2]


def test_coverage_and_mugshots_show_what_they_are_given(rng):
    np.testing.assert_allclose(
        plots.plot_coverage(np.radians([[30, 5]])).lines[0].get_xydata(), [[30, 5]]
    )
    rows = {"frontal": rng.random((3, 8, 8)), "profile": rng.random((3, 8, 8))}
    axes = plots.plot_mugshots(rows)
    np.testing.assert_array_equal(axes.images[0].get_array()[11:19, 21:29], rows["profile"][2])
    assert [label.get_text() for label in axes.get_yticklabels()] == list(rows)


def test_curves_added_to_axes_keep_their_labels():
    axes = plots.plot_cmc({"b": [0.2, 1]}, axes=plots.plot_cmc({"a": [0.5, 1]}))
    assert [text.get_text() for text in axes.get_legend().texts] == ["a", "b"]


def test_an_alignments_borders_lie_where_the_image_changes(rng):
    image = np.float32(np.repeat([0.1, 0.9, 0.4], [5, 4, 7]) + rng.normal(0, 0.02, (6, 16)))

    @jax.jit
    def align(image):
        strips = fp.hmm.column_strips(image)
        return fp.hmm.viterbi(
            fp.hmm.baum_welch(fp.hmm.initial_hmm(strips[None], 3), strips[None]), strips
        )

    lines = plots.plot_alignment(image, align(image)).collections[-1].get_segments()
    assert [line[0, 0] for line in lines] == [4.5, 8.5]
