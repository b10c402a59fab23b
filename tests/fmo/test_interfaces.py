import csv

import numpy as np
import pytest
from fmo.clips import film, scene, straight

from relens.io import read_picture, write_picture
from relens.io.video import Video, open_video, write_video
from relens.picture import Picture
from relens.samples.fmo import Ball, thrown_ball

BALL = Ball(straight((60, 20), (10, 45)), 10, patch=(250, 235, 200))
SPEED = np.hypot(10, 45)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "throw.mp4"
    write_video(path, film([BALL], 5), 25)
    return path


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_command_writes_a_table(command, clip, tmp_path):
    result = command("track-fmos", clip, "-o", tmp_path / "tracks.csv", "--diameter", 0.04)
    assert "1 fast moving object in 5 frames" in result.output
    row = rows_of(tmp_path / "tracks.csv")[2]
    assert float(row["speed (m/s)"]) == pytest.approx(SPEED * 25 * 0.04 / 20, rel=0.04)
    assert [float(row[name]) for name in ("row", "column")] == pytest.approx(BALL.path(2.5), abs=1.5)
    assert float(row["time (s)"]) == pytest.approx(2.5 / 25, abs=0.002)


@pytest.mark.parametrize("factor", [1, 3])
def test_the_command_streams_slow_motion(command, clip, tmp_path, factor):
    assert command("temporal-super-resolve", clip, "-o", tmp_path / "slow.mkv", "--factor", factor).exit_code == 0
    slow = open_video(tmp_path / "slow.mkv")
    assert (len(slow), slow.fps) == (5 * factor, 25)
    assert slow[factor // 2, 65, 42].min() > 150 > open_video(clip)[0, 65, 42].min()


def test_the_command_deblats(command, tmp_path):
    for name, picture in (("frame", film([BALL], 1)[0]), ("empty", scene())):
        write_picture(tmp_path / f"{name}.png", Picture.of(picture).as_type(np.uint8))
    outputs = "-o", tmp_path / "ball.png", "--mask", tmp_path / "mask.png", "--trajectory", tmp_path / "path.csv"
    assert command("deblat", tmp_path / "frame.png", tmp_path / "empty.png", *outputs).exit_code == 0
    assert read_picture(tmp_path / "mask.png").data.sum() / 255 == pytest.approx(np.pi * 100, rel=0.15)
    assert np.mean([float(row["column"]) for row in rows_of(tmp_path / "path.csv")]) == pytest.approx(42.5, abs=1.5)


def test_the_command_names_a_truncated_file(command, clip, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[:5000])
    result = command("track-fmos", tmp_path / "cut.mp4", "-o", tmp_path / "tracks.csv")
    assert (result.exit_code, "truncated" in result.output) == (1, True)
    assert "overwrite the input" in command("temporal-super-resolve", clip, "-o", clip).output


def test_a_session_in_the_viewer(viewer, dock, clip, tmp_path):
    from relens.widgets.fmo import SlowMotionWidget, TrackWidget
    from relens.widgets.video_reader import get_reader

    assert get_reader("notes.txt") is None
    ((data, keywords, _),) = get_reader(str(clip))(str(clip))
    source = viewer.add_image(data, scale=(1, 2, 2), translate=(0, 30, 40), **keywords)
    assert isinstance(source.data, Video)
    viewer.dims.set_point(0, 2)
    stroke = viewer.add_shapes([np.array([BALL.path(2), BALL.path(3)]) * 2 + (30, 40)], shape_type="line")
    tracker = dock(TrackWidget)
    tracks = tracker.set(strokes=stroke).run().wait()
    layer = tracker.layers[-1]
    assert layer.color_by == "speed"
    assert np.median(layer.features["speed"]) == pytest.approx(SPEED * 25, rel=0.03)
    time, *place = layer.data_to_world(layer.data[20, 1:])
    assert place == pytest.approx(BALL.path(time + 0.5) * 2 + (30, 40), abs=3)
    assert tracker.controls["table"].shape == (5, 14)
    tracker.save_table(tmp_path / "tracks.csv")
    assert len(rows_of(tmp_path / "tracks.csv")) == 5

    slower = dock(SlowMotionWidget)
    assert slower.set(factor=4).run().wait().tracks is tracks
    assert slower.layers[0].data_to_world((1.5, 7, 9)) == pytest.approx(source.data_to_world((0, 7, 9)))
    slower.save_video(tmp_path / "slow.mp4").wait()
    assert len(open_video(tmp_path / "slow.mp4")) == 20


def test_deblatting_in_the_viewer(viewer, dock):
    from relens.widgets.fmo import DeblatWidget, TrackWidget

    empty, video = viewer.add_image(film([], 3).mean(axis=-1)), viewer.add_image(film([BALL], 3).mean(axis=-1))
    viewer.dims.set_point(0, 1)
    found = dock(DeblatWidget).set(source=video, background=empty).run().wait()
    assert found.trajectory.mean(axis=0) == pytest.approx(BALL.path(1.5), abs=1.5)
    tracker = dock(TrackWidget)
    tracker.set(source=empty).run().wait()
    assert tracker.message.text() == "No fast moving object was found in 3 frames."


def test_the_sample_shows_a_bounce_and_a_spin():
    from relens import track_fmos

    (track,) = track_fmos(thrown_ball()[0][0])
    assert len(track.bounces) == 1
    assert track.spin() == pytest.approx(np.array([0.25, -0.3, -0.5]) * 30 / (2 * np.pi), abs=0.25)
