import shutil
import sys
import tracemalloc

import jax
import numpy as np
import pytest
from command_line import facepose, lines, views
from PIL import Image

import facepose_jax as fp
from facepose_jax.core.sampling import to_gray
from facepose_jax.detection import GraphSearch
from facepose_jax.io.video import read_frames

YAWS = np.arange(-80, 81, 4)
WALL = np.full((216, 288, 3), 0.5)


@pytest.fixture(scope="module")
def turning(shoot):
    return [shoot(1, (yaw, 0, 0)) for yaw in YAWS]


@pytest.fixture(scope="module")
def film(turning):
    return [photo for photo, _ in turning]


@pytest.fixture
def searches(monkeypatch):
    calls, search = [], GraphSearch.locate
    monkeypatch.setattr(GraphSearch, "locate", lambda *a: calls.append(1) or search(*a))
    return calls


def test_tracking_follows_a_turn_and_a_jump_and_notices_a_loss(graph, turning):
    track, placement = jax.jit(fp.track), turning[0][1].placement
    for index, (photo, truth) in enumerate(turning):
        shift = 18 * (index >= 20)
        location = track(graph, np.roll(to_gray(photo), shift, axis=1), placement)
        placement = location.placement
        misses = np.linalg.norm(
            location.landmarks - truth.landmarks - np.array([[shift, 0]]), axis=1
        )
        assert location.found and misses[truth.visible].mean() < 0.035 * truth.placement.size
    assert not track(graph, to_gray(WALL).astype("f"), placement).found


def test_a_video_is_searched_only_when_the_face_is_lost(film, save_video, tmp_path, searches):
    moved = [np.roll(photo, 85, axis=1) for photo in film[20:]]
    path = save_video(tmp_path / "a.mp4", [*film[:20], WALL, WALL, *moved[:10], *film[30:]])
    answers = lines("locate", path)
    assert [a["frame"] for a in answers] == list(range(43))
    assert [a["frame"] for a in answers if a["status"] != "ok"] == [20, 21]
    np.testing.assert_allclose([a["yaw"] for a in answers if "yaw" in a], YAWS, atol=8)
    assert len(searches) <= 6


def test_a_second_face_is_picked_up_and_the_first_keeps_its_place(
    film, shoot, save_video, tmp_path
):
    other = shoot(2, (0, 0, 0))[0]
    frames = [np.hstack([other if i >= 3 else WALL, film[i]]) for i in range(12)]
    path = save_video(tmp_path / "a.mp4", frames)
    last = [a["box"][0] for a in lines("locate", path, "--max-faces", 2) if a["frame"] == 11]
    assert last[0] > 288 > last[1]
    assert all(a["box"][0] > 288 for a in lines("locate", path))


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_come_upright_as_a_player_shows_them(film, save_video, tmp_path, turns, flip):
    stored = np.rot90(film[5][:, ::-1] if flip else film[5], -turns)
    path = save_video(tmp_path / "a.mov", [stored], rotation=90 * turns, flip=flip)
    (frame,) = read_frames(path)
    assert np.abs(fp.read_image(frame) - to_gray(film[5])).mean() < 3 / 255


def test_pixels_that_are_not_square_are_stretched(film, save_video, tmp_path):
    narrow = np.rot90((film[5][::2] + film[5][1::2]) / 2, -1)
    (frame,) = read_frames(save_video(tmp_path / "a.mp4", [narrow], rotation=90, aspect=2))
    assert np.abs(fp.read_image(frame) - to_gray(film[5])).mean() < 5 / 255


def test_a_video_enrols_views_that_cover_its_poses(film, shoot, save_video, save_photo, tmp_path):
    people, gallery = tmp_path / "people", tmp_path / "gallery"
    save_video(people / "ada" / "turn: 1.MP4", [WALL, *film, *film[::-1], WALL])
    save_photo(people / "bo" / "a.jpg", 2, (0, 0, 0))
    assert facepose("enroll", gallery, people).exit_code == 0
    roster = fp.load(gallery, fp.Roster)
    enrolled = np.degrees(roster.views.faces.angles[roster.views.owner == 0, 0])
    assert len(enrolled) < 41 and np.abs(YAWS[:, None] - enrolled).min(axis=1).max() < 10

    probe = save_video(tmp_path / "b.mkv", [shoot(1, (y, 10, 5), seed=4)[0] for y in (70, 75)])
    assert [a["match"] for a in lines("identify", gallery, people / "bo", probe)] == [
        "bo",
        "ada",
        "ada",
    ]

    before = gallery.read_bytes()
    assert facepose("enroll", gallery, people).exit_code == 0 and gallery.read_bytes() == before
    save_video(people / "ada" / "turn: 1.MP4", film[:1])
    assert facepose("enroll", gallery, people).exit_code == 0
    assert views(gallery) == {"ada": 1, "bo": 1}


@pytest.mark.slow
def test_memory_is_flat_in_a_videos_length(film, save_video, tmp_path):
    def peak(laps):
        save_video(tmp_path / str(laps) / "ada" / "a.mp4", (film[:20] + film[:20][::-1]) * laps)
        tracemalloc.start()
        fp.enroll_folder(tmp_path / str(laps))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    _, short, long = peak(1), peak(2), peak(8)
    assert long < short + 500_000


def test_bad_videos_get_a_status_and_stop_nothing(film, save_video, tmp_path):
    whole = save_video(tmp_path / "whole.mp4", film, options={"movflags": "faststart"}).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: 2 * len(whole) // 3])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    names = ["empty.mp4", "list.mp4", "absent.mov", "cut.mp4"]
    answers = lines("locate", *(tmp_path / name for name in names))
    statuses = [a["status"] for a in answers]
    assert statuses == ["unreadable"] * 3 + ["ok"] * (len(answers) - 4) + ["unreadable"]
    assert answers[-1]["frame"] > 5 and "damaged" in answers[-1]["error"]

    save_video(tmp_path / "people" / "ada" / "wall.mp4", [WALL] * 3)
    shutil.copy(tmp_path / "cut.mp4", tmp_path / "people" / "ada")
    message = facepose("enroll", tmp_path / "gallery", tmp_path / "people").stderr
    assert (
        "cut.mp4: unreadable (not a video, or damaged" in message and "wall.mp4: no face" in message
    )


def test_without_the_extra_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    (result,) = fp.examine(["a.mp4"])
    assert result.status == "unreadable" and "facepose-jax[video]" in result.error


def test_drawing_a_video_gives_a_video(film, save_video, tmp_path):
    path = save_video(tmp_path / "a.mp4", film[:5])
    Image.fromarray(np.uint8(255 * film[0])).save(tmp_path / "b.png")
    assert facepose("locate", path, tmp_path / "b.png", "--draw", tmp_path).exit_code == 0
    plain, drawn = (np.array(list(read_frames(p)), int) for p in (path, tmp_path / "a-2.mp4"))
    assert len(drawn) == 5 and (np.abs(drawn - plain).max(axis=(1, 2)) > 50).all()
    assert (tmp_path / "b-2.png").exists()
