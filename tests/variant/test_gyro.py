"""The gyroscope's log, and the blur that follows from it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from firmware_runtime.gyro import Shake, rotation
from firmware_runtime.gyro_log import GyroLog, read_gyro
from relens import motion_psf
from relens.samples.variant import MARGIN, hand_shake, shaken

SHAPE = (601, 801)
CAMERA = {"exposure": 0.1, "focal_length": 1000.0}
RATES = np.array([[0.125, -1.5, 0.25], [0.25, -1.25, 0.5], [0.5, -1.0, 0.75]])
PLAIN = "time,x,y,z\n0.995,0.125,-1.5,0.25\n1.000,0.25,-1.25,0.5\n1.005,0.5,-1.0,0.75\n"
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")


def table(header, times, rates=RATES, row="{t},{x},{y},{z}"):
    return (
        header
        + "\n"
        + "".join(row.format(t=t, x=x, y=y, z=z) + "\n" for t, (x, y, z) in zip(times, rates, strict=True))
    )


SECONDS, MILLIS = (0.995, 1.0, 1.005), (995, 1000, 1005)
SPELLINGS = {
    "plain": PLAIN,
    "no header": PLAIN.partition("\n")[2],
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "utf-16 with tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": "sep=;\n" + EUROPEAN,
    "quoted decimal commas": "\n".join('"' + line.replace(";", '","') + '"' for line in EUROPEAN.split()),
    "aligned with spaces": "# " + PLAIN.replace(",", "    "),
    "title, blank rows and a total": "Run 4, camera 2,,\n\n" + PLAIN.replace("\n1.0", "\n,,,\n1.0") + "Total,1,2,3\n",
    "cut off": PLAIN + "1.010,0.5,-",
    "newest first": table("t,x,y,z", SECONDS[::-1], RATES[::-1]),
    "true minus signs": PLAIN.replace("-", "−"),
    "milliseconds, unstated": table("timestamp,gx,gy,gz", MILLIS),
    "thousands commas": table("t [ms],gx,gy,gz", ("995", '"1,000"', '"1,005"')),
    "thousands points": "t (µs);x;y;z\n995.000;0,125;-1,5;0,25\n1.000.000;0,25;-1,25;0,5\n1.005.000;0,5;-1;0,75",
    "degrees in cp1252": table("Time (s),X (°/s),Y (°/s),Z (°/s)", SECONDS, np.degrees(RATES)).encode("cp1252"),
    "a row of units": table("t,pitch,yaw,roll\nms,deg/s,deg/s,deg/s", MILLIS, np.degrees(RATES)),
    "z first": table("time,angular velocity z,angular velocity y,angular velocity x", SECONDS, RATES[:, ::-1]),
    "among other sensors": table("n,millis,ax,ay,az,gx,gy,gz,temp", MILLIS, row="7,{t},0,9.8,0,{x},{y},{z},21"),
    "nanoseconds": table(
        "#timestamp [ns],w_RS_S_x [rad s^-1],w_RS_S_y [rad s^-1],w_RS_S_z [rad s^-1],a_RS_S_x [m s^-2]",
        np.multiply(MILLIS, 10**6),
        row="{t},{x},{y},{z},9.8",
    ),
    "clock times": table("time,x,y,z", ("00:00:00.995", "00:00:01.000", "00:00:01.005")),
    "dates": table("time,x,y,z", [f"1970-01-01T01:00:0{t:.3f}+01:00" for t in SECONDS]),
    "scaled counts": table("GYROFLOW IMU LOG\ntscale,0.001\ngscale,0.125\nt,gx,gy,gz", MILLIS, (RATES * 8).astype(int)),
}


def saved(folder, content):
    (folder / "log.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "log.csv"


def steady(rates, length=0.1):
    times = np.arange(round(length * 200) + 1) / 200
    return GyroLog(times, np.tile(np.array(rates, float), (len(times), 1)))


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_reads_the_same(name, tmp_path):
    log = read_gyro(saved(tmp_path, SPELLINGS[name]))
    np.testing.assert_allclose(log.times, SECONDS)
    np.testing.assert_allclose(log.rates, RATES)


def test_stated_units_overrule_the_file(tmp_path):
    np.testing.assert_allclose(read_gyro(saved(tmp_path, PLAIN), "deg/s").rates, np.radians(RATES))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows of numbers"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "no rows of numbers"),
        ("t,x,y\n0,1,2\n1,2,3\n", "no rows of numbers"),
        (PLAIN.replace("-1.25", "#DIV/0!"), "line 3"),
        (PLAIN.replace("0.125", "n/a"), "line 2"),
        (PLAIN + "0.999,1,1,1\n1.2,1,1,1\n", "jumps back at line 5"),
        (table("t,x,y,z", ["1.7E+18"] * 3), "digits"),
        (table("t,x,y,z", SECONDS, RATES * 1000), "units"),
        (table("", SECONDS, row="{t},0,9.8,0,{x},{y},{z}"), "name the columns"),
        (table("t,acc_x,acc_y,acc_z", SECONDS), "name the columns"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(content, cause, tmp_path):
    with pytest.raises(ValueError, match=f"log.csv: .*{cause}"):
        read_gyro(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"start": 0.95}, "misses the exposure"),
        ({"start": -0.02}, "misses the exposure"),
        ({"start": 0.89, "readout": 0.03}, "misses the exposure"),
        ({"start": np.nan}, "misses the exposure"),
        ({"start": None}, "give start"),
        ({"exposure": None}, "exposure is None"),
        ({"focal_length": 35}, "in pixels"),
        ({"focal_length": 1e6}, "check its units"),
        ({"axes": "x,x,z"}, "axes"),
    ],
)
def test_a_log_that_does_not_fit_the_frame_is_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        Shake.from_log(steady((0.1, 0, 0), 1), SHAPE, **CAMERA | {"start": 0.5} | changes).psf(0, 0)


def test_a_gap_matters_only_within_the_exposure():
    whole = steady((0.1, 0, 0), 1)
    holed = GyroLog(*(np.delete(part, np.s_[102:112], 0) for part in whole))
    with pytest.raises(ValueError, match="gap"):
        Shake.from_log(holed, SHAPE, start=0.48, **CAMERA)
    assert np.ptp(Shake.from_log(holed, SHAPE, start=0.2, **CAMERA).path(300, 400, 500)) == pytest.approx(10, abs=0.05)


@pytest.mark.parametrize(
    ("rates", "place", "move"),
    [
        ((0.1, 0, 0), (300, 400), (10, 0)),  # the camera tips up, so the scene sinks
        ((0, 0.1, 0), (300, 400), (0, -10)),
        ((0, 0.1, 0), (300, 800), (0, -10 * (1 + 0.4**2))),
        ((0, 0, 0.1), (300, 800), (-4, 0)),
        ((0, 0, 0.1), (300, 400), (0, 0)),
    ],
)
def test_a_steady_turn_moves_a_point_as_geometry_says(rates, place, move):
    path = Shake.from_log(steady(rates), SHAPE, **CAMERA).path(*place, 1000)
    np.testing.assert_allclose(path[-1] - path[0], move, atol=0.03)


def test_a_steady_pan_is_a_line_blur_however_the_gyroscope_is_mounted():
    psf = Shake.from_log(steady((-0.09, 0, 0)), SHAPE, axes="y,-x,z", **CAMERA).psf(300, 400, 11)
    np.testing.assert_allclose(psf[5], motion_psf(9)[0], atol=1e-3)
    with pytest.raises(ValueError, match="room for 7"):
        Shake.from_log(steady((0.09, 0, 0)), SHAPE, **CAMERA).psf(300, 400, 7)


@pytest.mark.parametrize(("readout", "still", "smeared"), [(0.2, 0, 600), (-0.2, 600, 0)])
def test_rows_see_their_own_part_of_the_log(readout, still, smeared):
    log = steady((0, 0.1, 0), 0.3)
    log.rates[log.times < 0.15] = 0
    shake = Shake.from_log(log, SHAPE, readout=readout, **CAMERA)
    assert shake.psf(still, 400).max() == pytest.approx(1)
    assert np.ptp(shake.path(smeared, 400, 500)[:, 1]) == pytest.approx(10, abs=0.05)


def test_psfs_are_what_a_simulated_camera_makes_of_stars():
    camera = {"exposure": 0.08, "focal_length": 200.0, "start": 0.1, "readout": 0.03}
    log, sky = hand_shake(1, (0.03, 0.04, 0.08)), np.zeros((180 + 2 * MARGIN,) * 2)
    sky[MARGIN + 30 : -MARGIN : 60, MARGIN + 30 : -MARGIN : 60] = 1
    frame, sharp = shaken(ndimage.gaussian_filter(sky, 1.2), log, **camera)
    shake = Shake.from_log(log, frame.shape, **camera)
    for row, col in [(30, 30), (30, 150), (90, 90), (150, 30)]:
        near = np.s_[row - 25 : row + 25, col - 25 : col + 25]
        predicted = ndimage.convolve(sharp[near], shake.psf(row, col))
        assert np.linalg.norm(predicted - frame[near]) < 0.15 * np.linalg.norm(frame[near])


@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_rotation_matrices_agree_with_scipy(vector):
    np.testing.assert_allclose(rotation(np.array([vector]))[0], Rotation.from_rotvec(vector).as_matrix(), atol=1e-12)
