"""A model is its recipe's steps, in order. None goes missing without a word."""

from dataclasses import dataclass
from importlib.metadata import EntryPoint, EntryPoints
from typing import Any, ClassVar

import cv2
import numpy as np
import PIL.Image
import pytest

from inline.errors import UserError
from inline.files.bundles import read_model, write_model
from inline.files.images import Image, write_image
from inline.files.recipes import read_recipe
from inline.grading.workers import in_parallel
from inline.plugins import Describer, Doubt, Finder, Found, MaskStep, ModelError, Region, Step, StepSettings
from models.core import registry, storage
from models.core.errors import UnmeasurableError
from models.core.findings import Findings
from models.core.recipe import built_in_recipes, parse_recipe
from models.core.running import run_steps
from models.core.sources import Clip, Volume
from models.core.training import train
from models.core.training_set import TrainingSample, TrainingSet, Truth
from tests.support import run, run_json

BELT, MEAT, FAT, GLOVE = (0.05, 0.3, 0.06, 0.2), (0.12, 0.2, 0.45, 0.6), (0.42, 0.45, 0.63, 0.74), (0.5, 0.2, 0.05, 0.6)
NM = (470, 540, 640, 850)
LEAN_ESTIMATE = '[[steps]]\nstep = "band_histograms"\n[estimate]\nregression = ["pls"]\n'


def recipe(*steps, more=""):
    return 'name = "mine"\n' + "".join(f'[[steps]]\nstep = "{step}"\n' for step in steps) + more


def slab(fat_share, seed=0, glove=False):
    """A cube, and its classes."""
    classes = np.zeros((96, 96), np.uint8)
    classes[12:84, 12:84] = 1
    classes[12:84, 12 : 12 + round(72 * fat_share)] = 2
    cube = np.array([BELT, MEAT, FAT])[classes]
    if glove:
        cube[40:54, 60:74] = GLOVE
    noise = np.random.default_rng(seed).normal(1, 0.02, cube.shape)
    return Image((cube * noise).transpose(2, 0, 1).astype(np.float32), NM), classes


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Lean and fat slabs, listed with and without their masks, and a meat model of them."""
    folder = tmp_path_factory.mktemp("slabs")
    painted, plain = ["image,mask,label"], ["image,value"]
    for number, fat_share in enumerate([*np.linspace(0.1, 0.25, 5), *np.linspace(0.55, 0.7, 5)]):
        image, classes = slab(fat_share, number)
        write_image(folder / f"{number}.tif", image)
        PIL.Image.fromarray(classes).save(folder / f"{number}.png")
        painted.append(f"{number}.tif,{number}.png,{'lean' if fat_share < 0.5 else 'fatty'}")
        plain.append(f"{number}.tif,{100 * (1 - fat_share):.1f}")
    (folder / "classes.csv").write_text("name,color\nbackground,0\nmeat,1\nfat,2\n")
    (folder / "samples.csv").write_text("\n".join(painted))
    (folder / "plain.csv").write_text("\n".join(plain))
    write_image(folder / "glove.tif", slab(0.2, 99, glove=True)[0])
    run("train", "meat", folder, "-o", folder / "meat.model")
    return folder


@pytest.fixture
def trained(tmp_path):
    """Trains a recipe's text, and gives the report."""

    def trained(text, *arguments):
        (tmp_path / "recipe.toml").write_text(text)
        return run_json("train", tmp_path / "recipe.toml", *arguments, "-o", tmp_path / "model")[0]

    return trained


@pytest.fixture
def installed(monkeypatch):
    """Makes a step of this module known by a name."""
    return lambda name, kind: monkeypatch.setitem(registry.BUILT_IN, name, f"{__name__}:{kind.__name__}")


@pytest.mark.parametrize("name", built_in_recipes())
def test_a_built_in_recipe_lists_its_steps_in_the_order_written(name):
    text = built_in_recipes()[name]
    written = [line.split('"')[1] for line in text.splitlines() if line.startswith("step =")]
    assert list(read_recipe(name).steps) == written + (["estimate"] if "[estimate]" in text else [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (recipe("tissue_shares", "sort_pixels"), "'tissue_shares' needs the step 'sort_pixels' before it"),
        (recipe("sort_pixels", "tissue_shares", "identify_product"), "'tissue_shares' reads the product of"),
        (recipe("shape", "find_particles", more="[estimate]"), "'shape' reads the objects of step 'find_particles'"),
        (recipe("find_particles", "find_colonies"), "a second one that finds objects"),
        (recipe("band_statistics"), r"needs a table \[estimate\]"),
        (recipe("sort_pixels", "sort_pixels"), "repeated"),
        (recipe(), "needs steps"),
    ],
)
def test_a_recipe_that_could_not_run_as_written_is_refused(text, words):
    with pytest.raises(ModelError, match=words):
        parse_recipe(text)


def test_a_step_that_falls_away_is_named_in_the_report_and_in_the_model(data, tmp_path):
    output = run("train", "lean", data / "plain.csv", "-o", tmp_path / "model").stdout
    why = "no sample has a mask, so every pixel of an image counts, belt and dish too"
    assert "Steps left out" in output
    assert why in output
    model = read_model(tmp_path / "model").content
    assert (list(model.steps), model.about.left_out) == (["band_histograms", "estimate"], {"sort_pixels": why})


@pytest.mark.parametrize("check", ["foreign_patches", "tissue_shares"])
def test_without_masks_a_check_is_refused_and_not_dropped(data, trained, check):
    with pytest.raises(UserError, match=f"'{check}' of 'mine' cannot be trained: no sample has a mask"):
        trained(recipe("sort_pixels", check, more=LEAN_ESTIMATE), data / "plain.csv")


def test_a_borrowed_pixel_map_brings_the_foreign_matter_check(data, trained, tmp_path):
    steps = ("sort_pixels", "identify_product", "foreign_patches")
    report = trained(recipe(*steps, more=LEAN_ESTIMATE), data / "plain.csv", "--pixel-map", data / "meat.model")
    assert (report["steps"], report["steps_left_out"]) == ([*steps, "band_histograms", "estimate"], {})
    clean, gloved = run_json("inspect", tmp_path / "model", data / "2.tif", data / "glove.tif")
    assert (clean["verdict"], clean["measurements"]["value"]) == (None, pytest.approx(82.5, abs=2))
    assert gloved["verdict"] == "manual"
    assert gloved["measurements"]["foreign_px"] > 100

    features = read_model(tmp_path / "model").content.steps["estimate"].wanted_features()
    (tmp_path / "row.csv").write_text(f"{','.join(features)}\n{','.join('0' * len(features))}")
    refused = run("inspect", tmp_path / "model", tmp_path / "row.csv", status=1)
    assert "step 'foreign_patches' needs the image" in refused.stderr


def test_labels_name_the_products_beside_an_estimate(data, trained):
    rows = zip(*((data / name).read_text().splitlines() for name in ("samples.csv", "plain.csv")), strict=True)
    (data / "both.csv").write_text("\n".join(f"{painted},{plain.split(',')[1]}" for painted, plain in rows))
    text = recipe("sort_pixels", "identify_product", "foreign_patches", more=LEAN_ESTIMATE)
    assert trained(text, data / "both.csv", "--target", "value")["steps_left_out"] == {}


def test_a_borrowed_check_that_could_not_run_is_refused(data, trained, tmp_path):
    guarded = recipe("sort_pixels", "foreign_patches", more=LEAN_ESTIMATE)
    with pytest.raises(UserError, match="no step 'identify_product'"):  # it would not know which product to expect
        trained(guarded, data / "plain.csv", "--pixel-map", data / "meat.model")
    run("train", "lean", data / "plain.csv", "--pixel-map", data / "meat.model", "-o", tmp_path / "unguarded.model")
    with pytest.raises(UserError, match=r"'foreign_patches' .* the model of --pixel-map lacks it"):
        trained(guarded, data / "plain.csv", "--pixel-map", tmp_path / "unguarded.model")


class FindSquares(Finder):
    """Whatever the image: one square on the slab, and one on the belt."""

    def find(self, cube, bands):
        corners = np.array([[0, 0], [7, 0], [7, 7], [0, 7]], np.int32)
        region = Region(cube[:, :8, :8], np.ones((8, 8), bool), bands)
        return [Found(region, corners + offset, cv2.contourArea(corners)) for offset in (1, 40)]


def test_a_finder_keeps_only_the_objects_on_the_product(data, trained, installed, tmp_path):
    installed("find_squares", FindSquares)
    for steps, arguments, corners in (
        (["find_squares"], [], [[1, 1], [40, 40]]),
        (["sort_pixels", "find_squares"], ["--pixel-map", data / "meat.model"], [[40, 40]]),
    ):
        trained(recipe(*steps), data / "plain.csv", *arguments)
        [result] = run_json("inspect", tmp_path / "model", data / "0.tif")
        assert [min(found["outline"]) for found in result["objects"]] == corners


@dataclass(frozen=True)
class ExcessVolume(Step):
    needs = ("volume",)
    usual_profile: np.ndarray

    @classmethod
    def fit(cls, settings, training):
        return cls(np.mean([findings.volume.values.sum(axis=(1, 2)) for _, findings in training.measured()], axis=0))

    def measurement_names(self):
        return ["excess_mm3"]

    def apply(self, findings):
        excess = findings.volume.values.sum() - self.usual_profile.sum()
        findings.measurements["excess_mm3"] = excess * np.prod(findings.volume.voxel_mm)


@dataclass(frozen=True)
class Duration(Step):
    needs = ("clip",)

    @classmethod
    def fit(cls, settings, training):
        return cls()

    def measurement_names(self):
        return ["duration_s"]

    def apply(self, findings):
        findings.measurements["duration_s"] = sum(1 for _ in findings.clip.frames()) / findings.clip.frames_per_s


@pytest.mark.parametrize(
    ("kind", "example", "part", "measurements"),
    [
        (
            ExcessVolume,
            Volume(np.ones((2, 3, 4)), (2, 1, 1)),
            Volume(np.full((2, 3, 4), 2), (2, 1, 1)),
            {"excess_mm3": 48},
        ),
        (Duration, None, Clip(lambda: iter(np.zeros((50, 4, 4))), 25), {"duration_s": 2}),
    ],
)
def test_a_step_takes_a_volume_or_a_clip(installed, trained, data, tmp_path, kind, example, part, measurements):
    installed("mine", kind)
    samples = [TrainingSample("one", Truth(), lambda: Findings(example))]
    write_model(tmp_path / "saved", train(parse_recipe(recipe("mine")), TrainingSet(None, samples, kind=kind.needs[0])))
    assert read_model(tmp_path / "saved").content.measure(part).measurements == measurements
    with pytest.raises(UserError, match=r"0\.tif (holds no DICOM file|is no video)"):
        trained(recipe("mine"), data / "plain.csv")


@dataclass(frozen=True)
class Hopeful(Step):
    @classmethod
    def fit(cls, settings, training):
        return cls()

    def apply(self, findings):
        findings.doubts.append(Doubt("within_limits", "all is well"))


def test_a_steps_doubt_is_manual_whatever_its_code(installed, trained, data, tmp_path):
    installed("hopeful", Hopeful)
    trained(recipe("hopeful"), data / "plain.csv")
    [result] = run_json("inspect", tmp_path / "model", data / "0.tif")
    assert (result["verdict"], result["reason_code"]) == ("manual", "measuring_failed")


@dataclass(frozen=True)
class Keeps(Step):
    """Keeps whatever the test gives it."""

    learned: ClassVar[Any] = None
    value: Any

    @classmethod
    def fit(cls, settings, training):
        return cls(cls.learned)

    def apply(self, findings):
        pass


class Forgets(Keeps):
    @classmethod
    def fit(cls, settings, training):
        step = cls(1)
        vars(step)["limit"] = 2.5  # no field, so no file would keep it
        return step


@pytest.mark.parametrize(
    ("kind", "learned", "words"),
    [
        (Forgets, None, "`limit` would be lost or changed"),
        (Keeps, np.array(1.0), "`value` would be lost or changed"),
        (Keeps, {1: 2.0}, "`value` would be lost or changed"),
        (Keeps, np.ma.masked_less([1, 2], 2), "`value` would be lost or changed"),
        (Keeps, np.array(["a"]), "holds a ndarray"),
        (Keeps, float("nan"), "Out of range"),
        (Keeps, np.ones(2, ">f4"), "an array of >f4"),
    ],
)
def test_a_step_that_would_not_survive_its_file_is_refused(installed, monkeypatch, kind, learned, words):
    installed("mine", kind)
    monkeypatch.setattr(Keeps, "learned", learned)
    with pytest.raises(ModelError, match=f"'mine' cannot be saved.*{words}"):
        train(parse_recipe(recipe("mine")), TrainingSet())


class Brightness(Describer):
    def describe(self, region, wanted):
        return {"brightness": float(region.planes[0][region.mask].mean())}


class NotANumber(Describer):
    def describe(self, region, wanted):
        return {"brightness": float("nan")}


class NarrowsItsMask(Describer):
    def describe(self, region, wanted):
        region.mask[:, 1:] = False
        return {"narrowed": 1.0}


class DoubtsAsWell(Describer):
    def describe(self, region, wanted):
        return {"doubted": 1.0}

    def apply(self, findings):
        super().apply(findings)
        findings.doubts.append(Doubt("unlike_training", "odd"))


class EvenInDoubt(Describer):
    runs_in_doubt: ClassVar[bool] = True

    def describe(self, region, wanted):
        return {"even_in_doubt": 1.0}


class FindsNothing(Describer):
    def describe(self, region, wanted):
        raise UnmeasurableError("nothing")


@pytest.mark.parametrize("map_tiles", [map, in_parallel])
@pytest.mark.parametrize(
    ("kinds", "features", "doubts"),
    [
        ((NarrowsItsMask, Brightness), {"narrowed": 1, "brightness": 2}, []),
        (
            (Brightness, DoubtsAsWell, EvenInDoubt, NarrowsItsMask),
            {"brightness": 2, "doubted": 1, "even_in_doubt": 1},
            ["odd"],
        ),
        ((Brightness, FindsNothing, NarrowsItsMask), {"brightness": 2}, ["nothing"]),
    ],
)
def test_describers_side_by_side_give_what_they_would_in_turn(kinds, features, doubts, map_tiles):
    findings = Findings(np.arange(5, dtype=np.float32).reshape(1, 1, 5), map_tiles=map_tiles)
    run_steps([kind() for kind in kinds], findings)
    assert list(findings.features.items()) == list(features.items())
    assert [doubt.reason for doubt in findings.doubts] == doubts


@dataclass(frozen=True)
class NotTooDark(Hopeful):
    needs = ("features",)

    def apply(self, findings):
        if findings.features.get("brightness", 1) < 0.5:
            findings.doubts.append(Doubt("unlike_training", "too dark"))


@dataclass(frozen=True)
class ReturnsItsDoubt(Hopeful):
    def apply(self, findings):
        return Doubt("unlike_training", "too dark")


@pytest.mark.parametrize(
    ("kinds", "code"),
    [
        ((Brightness, NotTooDark), "unlike_training"),
        ((FindSquares, Brightness, NotTooDark), "unlike_training"),
        ((NotANumber, NotTooDark), "empty"),
    ],
)
def test_a_check_on_features_is_never_passed_by_their_absence(installed, kinds, code):
    for kind in kinds:
        installed(kind.__name__, kind)
    model = train(parse_recipe(recipe(*(kind.__name__ for kind in kinds))), TrainingSet())
    assert [doubt.code for doubt in model.measure(slab(0.2)[0].data).doubts] == [code]


def test_a_doubt_that_is_returned_and_not_added_is_an_error(installed):
    installed("mine", ReturnsItsDoubt)
    with pytest.raises(ModelError, match="must add to the findings"):
        train(parse_recipe(recipe("mine")), TrainingSet()).measure(slab(0.2)[0].data)


def test_two_steps_cannot_give_the_same_feature(installed, trained, data):
    installed("one", Brightness)
    installed("other", NotANumber)
    with pytest.raises(UserError, match="both give the feature 'brightness'"):
        trained(recipe("one", "other", more="[estimate]"), data / "plain.csv")


def test_no_step_can_change_the_cube_for_the_others():
    cube = slab(0.2)[0].data
    with pytest.raises(ValueError, match="read-only"):
        Findings(cube).region.planes[0] *= 2
    assert np.array_equal(cube, slab(0.2)[0].data)


@dataclass(frozen=True)
class MeasuresNothing(Hopeful):
    gives = ("features",)

    def measurement_names(self):
        return ["residual"]

    def apply(self, findings):
        findings.measurements["residual"] = float("nan")
        findings.features["one"] = 1.0


def test_a_measurement_of_nan_is_a_doubt_and_no_table_stands_in_for_its_step(installed):
    installed("mine", MeasuresNothing)
    installed("check", NotTooDark)
    model = train(parse_recipe(recipe("mine", "check")), TrainingSet())
    assert [doubt.code for doubt in model.measure(slab(0.2)[0].data).doubts] == ["missing_measurement"]
    with pytest.raises(ModelError, match="'mine' needs the image"):
        model.measure_features({"one": 1.0})


@dataclass(frozen=True)
class HidesItsLimit(MaskStep):
    class Settings(StepSettings):
        most: float = 1

    most: float

    @classmethod
    def fit(cls, settings, training):
        return cls(settings.most)

    def apply(self, findings):
        pass


def test_a_borrowed_step_never_keeps_the_other_models_limit_unawares():
    with pytest.raises(ModelError, match="keep them in a field `settings`"):
        HidesItsLimit(100).with_settings(HidesItsLimit.Settings())


def test_a_describer_that_nothing_reads_is_listed_as_left_out(installed, trained, data):
    installed("find_squares", FindSquares)
    report = trained(recipe("find_squares", "band_statistics", more="[estimate]"), data / "plain.csv")
    assert (report["steps"], list(report["steps_left_out"])) == (["find_squares"], ["estimate", "band_statistics"])


def test_a_model_is_refused_once_its_step_has_lost_a_field(installed):
    installed("mine", Keeps)
    arrays, facts = storage.to_parts(train(parse_recipe(recipe("mine")), TrainingSet()))
    installed("mine", Hopeful)
    with pytest.raises(ModelError, match="'mine' has changed since the model was trained, in `value`"):
        storage.from_parts(arrays, facts)


def test_a_name_that_two_packages_give_is_refused(monkeypatch):
    twins = EntryPoints(EntryPoint("mine", f"{__name__}:{name}", registry.GROUP) for name in ("Keeps", "Hopeful"))
    monkeypatch.setattr(registry, "entry_points", lambda group: twins)
    with pytest.raises(ModelError, match=r"is both .*Keeps and .*Hopeful"):
        registry.step_named("mine")
