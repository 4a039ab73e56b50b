"""train, evaluate and inspect on small drawn images."""

import subprocess

import numpy as np
import PIL.Image
import pytest

from inline.errors import UserError
from inline.files.bundles import read_model
from inline.files.images import Image, write_image
from tests.support import INLINE, edit, run, run_json

SPECTRA = np.array([[0.05, 0.3, 0.06, 0.2], [0.12, 0.2, 0.45, 0.6], [0.42, 0.45, 0.63, 0.74]])
NM = (470, 540, 640, 850)


def slab(fat_share, seed=0):
    """A slab on a belt whose left half is meat, with the given share of fat in each pixel of the right."""
    cube = np.tile(SPECTRA[0], (64, 64, 1))
    cube[8:56, 8:32], cube[8:56, 32:56] = SPECTRA[1], SPECTRA[1] + fat_share * (SPECTRA[2] - SPECTRA[1])
    noise = np.random.default_rng(seed).normal(1, 0.02, cube.shape)
    return (cube * noise).transpose(2, 0, 1).astype(np.float32)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    mask = np.zeros((64, 64), np.uint8)
    mask[8:56, 8:32], mask[8:56, 32:56] = 1, 2
    PIL.Image.fromarray(mask).save(folder / "mask.png")
    for seed in range(2):
        write_image(folder / f"{seed}.tif", Image(slab(1, seed), NM))
    (folder / "classes.csv").write_text("name,color\nbackground,0\nmeat,1\nfat,2\n")
    (folder / "samples.csv").write_text("image,mask\n0.tif,mask.png\n1.tif,mask.png\n")
    run("train", "meat", folder, "-o", folder / "m.model")
    return folder


def inspect(model, tmp_path, image, *options, status=0):
    write_image(tmp_path / "part.tif", image)
    return run_json("inspect", model, tmp_path / "part.tif", *options, status=status)


def test_mixed_pixels_count_by_their_share_unless_the_recipe_counts_labels(data, tmp_path):
    mixed = Image(slab(0.35), NM)
    assert inspect(data / "m.model", tmp_path, mixed)[0]["measurements"]["fat_pct"] == pytest.approx(17.5, abs=1)
    (tmp_path / "plain.toml").write_text(run("recipes", "meat").stdout.replace('count = "shares"', 'count = "labels"'))
    run("train", tmp_path / "plain.toml", data, "-o", tmp_path / "plain.model")
    plain = inspect(tmp_path / "plain.model", tmp_path, Image(slab(0.1), NM))[0]
    assert plain["measurements"]["fat_pct"] == 0


def test_limits_give_a_verdict(data, tmp_path):
    (tmp_path / "limits.toml").write_text("[limits.all]\nfat_pct = { max = 25 }")
    for fat_share, verdict in ((0, "pass"), (1, "reject")):
        [result] = inspect(data / "m.model", tmp_path, Image(slab(fat_share), NM), "--limits", tmp_path / "limits.toml")
        assert result["verdict"] == verdict
    edit(tmp_path / "limits.toml", "fat_pct", "fat_pc")
    with pytest.raises(UserError, match=r"limits\.all\.fat_pc.*fat_pct"):
        inspect(data / "m.model", tmp_path, Image(slab(0), NM), "--limits", tmp_path / "limits.toml")


def test_bands_are_matched_by_wavelength(data, tmp_path):
    straight = inspect(data / "m.model", tmp_path, Image(slab(1), NM))[0]
    turned = inspect(data / "m.model", tmp_path, Image(slab(1)[::-1], NM[::-1]))[0]
    assert turned["measurements"] == straight["measurements"]


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (Image(slab(1)[:3]), "has 3 bands, but the model has 4"),
        (Image(slab(1), (470, 540, 700, 850)), "no band within 5 nm of 640"),
        (Image((slab(1) * 255).astype(np.uint8), NM), "integer counts"),
    ],
)
def test_other_input_is_refused_by_name_and_the_rest_goes_on(data, tmp_path, image, words):
    write_image(tmp_path / "odd.tif", image)
    result = run("inspect", data / "m.model", tmp_path / "odd.tif", data / "0.tif", status=1)
    assert "odd.tif" in result.stderr
    assert words in result.stderr
    assert "fat_pct 50" in result.stdout or "fat_pct 49.9" in result.stdout


def test_the_same_seed_gives_the_same_model(data, tmp_path):
    assert run_json("train", "meat", data, "-o", tmp_path / "again")[0]["id"] == read_model(data / "m.model").id


@pytest.mark.parametrize("spoil", [lambda b: b[:-9], lambda b: b[:-1] + bytes([b[-1] ^ 1]), lambda b: b"text"])
def test_a_damaged_model_is_refused(data, tmp_path, spoil):
    (tmp_path / "m").write_bytes(spoil((data / "m.model").read_bytes()))
    with pytest.raises(UserError, match="truncated, damaged"):
        read_model(tmp_path / "m")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [("side = 15", "sides = 15", "sort_pixels.*sides"), ('"sort_pixels"', '"sort"', "unknown"), ("= 15", "15", "TOML")],
)
def test_a_mistake_in_a_recipe_is_named(data, tmp_path, old, new, words):
    (tmp_path / "r.toml").write_text(run("recipes", "meat").stdout.replace(old, new))
    with pytest.raises(UserError, match=words):
        run("train", tmp_path / "r.toml", data, "-o", tmp_path / "m")


def test_a_mistake_gives_one_message_and_a_failing_status(tmp_path):
    done = subprocess.run([*INLINE, "inspect", tmp_path / "absent", "x"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == f"Error: {tmp_path / 'absent'} does not exist. Check the path.\n"


def test_help_loads_no_heavy_library():
    code = "import sys, inline.cli; sys.exit(any(name in sys.modules for name in ('numpy', 'fastapi', 'cv2')))"
    assert subprocess.run([INLINE[0], "-c", code]).returncode == 0
