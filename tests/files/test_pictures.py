import errno
import struct
import zlib

import cv2
import dask.array
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image, ImageCms, ImageOps

from relens import Picture, read_frames, read_picture, write_picture

RNG = np.random.default_rng(0)
COLOUR = RNG.integers(0, 256, (12, 17, 3), np.uint8)
STACK = RNG.integers(0, 65536, (2, 5, 3, 20, 24), np.uint16)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("suffix", [".png", ".PNG", ".tif", ".npy"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("samples", [(), (3,), (4,)])
def test_planes_come_back_as_they_went(tmp_path, suffix, dtype, samples):
    picture = Picture.of(RNG.integers(0, np.iinfo(dtype).max, (9, 11, *samples), dtype))
    write_picture(tmp_path / f"é 写真 [1]*{suffix}", picture)
    back = read_picture(tmp_path / f"é 写真 [1]*{suffix}")
    assert (back.axes, back.data.dtype) == (picture.axes, dtype)
    np.testing.assert_array_equal(back.data, picture.data)


def test_sixteen_bit_colour_png_keeps_its_low_bytes(tmp_path):
    pixels = RNG.integers(0, 65536, (6, 7, 3), np.uint16)
    cv2.imwrite(str(tmp_path / "deep.png"), pixels[..., ::-1])
    np.testing.assert_array_equal(read_picture(tmp_path / "deep.png").data, pixels)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_palette_becomes_colours(tmp_path, suffix):
    indexed = Image.fromarray(COLOUR).quantize(16)
    indexed.save(tmp_path / f"indexed{suffix}")
    np.testing.assert_array_equal(read_picture(tmp_path / f"indexed{suffix}").data, indexed.convert("RGB"))


@pytest.mark.parametrize("suffix", [".JPG", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_come_upright(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(COLOUR).save(tmp_path / f"turned{suffix}", exif=exif)
    with Image.open(tmp_path / f"turned{suffix}") as stored:
        np.testing.assert_array_equal(read_picture(tmp_path / f"turned{suffix}").data, ImageOps.exif_transpose(stored))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_the_colour_profile_is_kept(tmp_path, suffix):
    Image.fromarray(COLOUR).save(tmp_path / "in.jpg", icc_profile=PROFILE)
    write_picture(tmp_path / f"out{suffix}", read_picture(tmp_path / "in.jpg"))
    with Image.open(tmp_path / f"out{suffix}") as written:
        assert written.info["icc_profile"] == PROFILE


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (10, 10), "metadata": {"axes": "TZCYX", "spacing": 0.3, "unit": "micron"}},
        {
            "ome": True,
            "metadata": {"axes": "TZCYX", "PhysicalSizeZ": 300, "PhysicalSizeZUnit": "nm"}
            | {"PhysicalSizeY": 0.1, "PhysicalSizeX": 0.1},
        },
    ],
    ids=["imagej", "ome"],
)
@pytest.mark.parametrize("suffix", [".tif", ".ome.zarr"])
@pytest.mark.parametrize("lazy", [False, True])
def test_stacks_keep_their_axes_and_voxel_size(tmp_path, options, suffix, lazy):
    tifffile.imwrite(tmp_path / "in.tif", STACK, photometric="minisblack", **options)
    picture = read_picture(tmp_path / "in.tif")
    assert picture.axes == "TZCYX"
    write_picture(tmp_path / f"out{suffix}", picture.with_data(dask.array.from_array(STACK, 7)) if lazy else picture)
    back = read_picture(tmp_path / f"out{suffix}")
    np.testing.assert_array_equal(back.data.transpose([back.axes.index(axis) for axis in "TZCYX"]), STACK)
    assert back.micrometres([back.axes.index(axis) for axis in "ZYX"]) == pytest.approx((0.3, 0.1, 0.1))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.tif", f"out{suffix}"]


def test_large_files_are_read_lazily(tmp_path, monkeypatch):
    monkeypatch.setattr("relens.io.tiff.LAZY_BYTES", 0)
    pixels = RNG.integers(0, 255, (600, 700, 3), np.uint8)
    write_picture(tmp_path / "large.tif", Picture.of(dask.array.from_array(pixels, 300)))
    with tifffile.TiffFile(tmp_path / "large.tif") as file:
        assert file.pages[0].is_tiled
    lazy = read_picture(tmp_path / "large.tif").data
    np.testing.assert_array_equal(lazy.compute(), pixels)


def test_ome_zarr_0_4_is_read(tmp_path):
    axes = [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    levels = [{"path": "s0", "coordinateTransformations": [{"type": "scale", "scale": [300, 100, 100]}]}]
    attributes = {"multiscales": [{"version": "0.4", "axes": axes, "datasets": levels}]}
    group = zarr.create_group(tmp_path / "old.zarr", zarr_format=2, attributes=attributes)
    group.create_array("s0", data=STACK[0, 0])
    picture = read_picture(tmp_path / "old.zarr")
    assert (picture.axes, picture.micrometres(range(3))) == ("ZYX", pytest.approx((0.3, 0.1, 0.1)))


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.npy", "stack.tif", "imagej.tif", "ome.tif", "zip.tif"])
@pytest.mark.parametrize("share", [0, 0.3, 0.8])
def test_a_truncated_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    if name.startswith("a."):
        write_picture(path, Picture.of(np.tile(COLOUR, (5, 5, 1))))
    else:
        kind = {
            "imagej.tif": {"imagej": True},
            "ome.tif": {"ome": True},
            "zip.tif": {"compression": "zlib", "metadata": None},
        }
        tifffile.imwrite(path, STACK.reshape(-1, 20, 24), **kind.get(name, {}))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"cannot read .*{name}: it (is damaged|ends)"):
        read_picture(path)


def test_an_absurd_header_is_refused(tmp_path):
    write_picture(tmp_path / "a.png", Picture.of(COLOUR))
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 2_000_000, 2_000_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    tifffile.imwrite(tmp_path / "a.tif", COLOUR, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[tag].overwrite(2_000_000_000)
    zarr.create_array(tmp_path / "a.zarr", shape=(10**8, 10**8), chunks=(64, 64), dtype="u1")
    for name in ("a.png", "a.tif", "a.zarr"):
        with pytest.raises(ValueError, match=r"it claims .* limit"):
            read_picture(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "picture", "message"),
    [
        ("a.png", Picture.of(COLOUR.astype(np.float32)), "cannot hold float32"),
        ("a.jpg", Picture.of(STACK[0, 0, 0]), "cannot hold uint16"),
        ("a.jpg", Picture.of(np.zeros((4, 4, 4), np.uint8)), "transparency"),
        ("a.png", Picture.of(STACK[0, 0]), "one plane"),
        ("a.gif", Picture.of(COLOUR), "does not end in"),
    ],
)
def test_a_format_that_would_lose_something_is_refused(tmp_path, name, picture, message):
    with pytest.raises(ValueError, match=message):
        write_picture(tmp_path / name, picture)
    assert not list(tmp_path.iterdir())


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def half_write(path, picture):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("relens.io.photos.write_png", half_write)
    (tmp_path / "a.png").write_bytes(b"old")
    with pytest.raises(OSError, match=r"cannot write .*a\.png: No space left"):
        write_picture(tmp_path / "a.png", Picture.of(COLOUR))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_integers_are_rounded_and_clipped():
    assert Picture.of(np.float32([[-3, 0.6, 254.4, 300]])).as_type(np.uint8).data.tolist() == [[0, 1, 254, 255]]


@pytest.mark.parametrize("lazy", [False, True])
def test_a_folder_is_read_in_natural_order_past_stray_files(tmp_path, lazy):
    for number, name in [(10, "img10.png"), (2, "img2.PNG"), (1, "IMG1.tif")]:
        write_picture(tmp_path / name, Picture.of(np.full((5, 6, 4 if number == 2 else 3), number, np.uint8)))
    for stray in ("notes.txt", "._img1.png", "Thumbs.db"):
        (tmp_path / stray).write_text("stray")
    frames = read_frames(tmp_path, lazy=lazy)
    assert frames.data.shape == (3, 5, 6, 3)
    assert np.asarray(frames.data)[:, 0, 0, 0].tolist() == [1, 2, 10]


def test_a_frame_of_another_size_is_named(tmp_path):
    write_picture(tmp_path / "a.png", Picture.of(COLOUR))
    write_picture(tmp_path / "b.png", Picture.of(COLOUR[1:]))
    with pytest.raises(ValueError, match=r"b\.png is uint8 of shape \(11, 17, 3\)"):
        read_frames(tmp_path)


def test_a_stack_of_four_planes_is_not_taken_for_colours(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK[0, :4, 0], photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_frames(tmp_path / "a.tif").data, STACK[0, :4, 0])
