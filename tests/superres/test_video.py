import cv2
import numpy as np
import pytest
from skimage import data
from truth import psnr, rms

from relens import Cancelled, super_resolve_video
from relens.io.video import open_video, write_video
from relens.superres import super_resolve_frames


def pan(count, scene=None):
    """The sharp and the small frames of a camera that moves one fine pixel across and one down in turn."""
    scene = data.camera()[80:, 180:].astype(np.float32) if scene is None else scene
    corners = [(index // 2, (index + 1) // 2) for index in range(count)]
    sharp, soft = (
        np.stack([each[row : row + 96, column : column + 96] for row, column in corners])
        for each in (scene, cv2.GaussianBlur(scene, (0, 0), 0.5))
    )
    small = np.random.default_rng(0).normal(soft.reshape(count, 48, 2, 48, 2).mean((2, 4)), 2)
    return sharp, small.astype(np.float32), corners


def enlarged(frames):
    return np.stack([cv2.resize(frame, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) for frame in frames])


def test_a_video_gains_detail_and_flickers_less_than_bicubic():
    sharp, small, corners = pan(10)
    results = [np.stack(list(super_resolve_frames(small))), enlarged(small)]
    assert psnr(results[0], sharp) > psnr(results[1], sharp) + 2.5
    steadied = [
        [frame[12 - y : 84 - y, 12 - x : 84 - x] for frame, (y, x) in zip(r, corners, strict=True)] for r in results
    ]
    ours, bicubic = (rms(np.diff(frames, axis=0)) for frames in steadied)
    assert ours < 0.5 * bicubic


def test_a_cut_leaves_no_ghost():
    shots = [pan(3), pan(3, data.coins().astype(np.float32))]
    sharp, small = (np.concatenate([shot[kind] for shot in shots]) for kind in (0, 1))
    for result, bicubic, truth in zip(super_resolve_frames(small), enlarged(small), sharp, strict=True):
        assert psnr(result, truth) > psnr(bicubic, truth)


def test_only_one_window_is_read_ahead_even_from_one_buffer():
    small, read, buffer = pan(8)[1], [], np.empty((48, 48), np.float32)

    def camera():
        for frame in small:
            read.append(np.copyto(buffer, frame))
            yield buffer

    first = next(super_resolve_frames(camera(), window=5))
    assert len(read) == 3
    np.testing.assert_array_equal(first, next(super_resolve_frames(small, window=5)))


@pytest.mark.parametrize(("count", "options", "message"), [(1, {}, "two or more"), (3, {"window": 4}, "window is 4")])
def test_wrong_input_is_refused_before_the_first_frame(count, options, message):
    with pytest.raises(ValueError, match=message):
        super_resolve_frames(pan(count)[1], **options)


def test_a_file_keeps_its_rate_and_is_written_whole_or_not_at_all(tmp_path, command):
    sharp, small, _ = pan(4)
    source, output = tmp_path / "small.mp4", tmp_path / "large.mp4"
    write_video(source, small, 12)

    def stop(fraction):
        if fraction > 0.4:
            raise Cancelled

    with pytest.raises(Cancelled):
        super_resolve_video(source, output, progress=stop)
    assert list(tmp_path.iterdir()) == [source]
    assert "overwrite" in command("super-resolve-video", source, "-o", source).output
    assert command("super-resolve-video", source, "-o", output, "--window", 5).exit_code == 0
    video = open_video(output)
    assert (video.shape, video.fps) == ((4, 96, 96, 3), 12)
    assert psnr(np.asarray(video)[..., 1], sharp) > psnr(enlarged(np.asarray(open_video(source)))[..., 1], sharp)
