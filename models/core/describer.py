"""The easy way to write a step that turns a region of a part into named numbers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

from models.core.errors import ModelError, UnmeasurableError
from models.core.findings import Findings, PartObject, Region
from models.core.step import Step, StepSettings

if TYPE_CHECKING:
    from models.core.training_set import TrainingSet


class Describer(StepSettings, Step):
    """It has nothing to learn, so its fields are its settings.

    It describes each object that an earlier step found, or else the product's pixels, or else the whole image.
    The features of a part with objects are those of its largest object, which also has the sample's label.
    """

    uses: ClassVar[tuple[str, ...]] = ("pixels", "objects")
    gives: ClassVar[tuple[str, ...]] = ("features",)

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        """Finite features by name, in a fixed order. `wanted` may name others' too; None asks for all.

        It may return more than was wanted, but should spend no time on that.
        """
        raise NotImplementedError

    @classmethod
    def read_settings(cls, keys: Mapping[str, Any]) -> Self:
        return cls.model_validate(keys)

    @classmethod
    def fit(cls, settings: Self, training: "TrainingSet") -> Self:
        return settings

    def apply(self, findings: Findings) -> None:
        describe_together([self], findings)


def describe_together(describers: Sequence[Describer], findings: Findings) -> None:
    """Spreads the describers over the threads, or else the objects. The features keep the describers' order."""
    wanted = findings.wanted_features
    if wanted == frozenset():
        return
    if findings.objects is None:
        _describe_region(describers, findings.region, findings)
    elif findings.in_training:
        if not findings.objects:
            raise UnmeasurableError("no object was found")
        _describe_region(describers, findings.objects[0].region, findings)
    elif findings.objects:
        list(findings.map_tiles(partial(_describe_object, describers, wanted), findings.objects))
        of_the_largest = findings.objects[0].features
        findings.features = {} if of_the_largest is None else findings.features | of_the_largest


def _describe_region(describers: Sequence[Describer], region: Region, findings: Findings) -> None:
    def describe(describer: Describer) -> dict[str, float]:
        own_region = replace(region, mask=region.mask.copy())  # one that narrows its mask must not disturb the others
        return describer.describe(own_region, findings.wanted_features)

    for features in findings.map_tiles(describe, describers):
        if findings.in_training and (taken := features.keys() & findings.features.keys()):
            raise ModelError(f"two steps both give the feature '{min(taken)}'")
        findings.features |= features


def _describe_object(describers: Sequence[Describer], wanted: Collection[str] | None, part_object: PartObject) -> None:
    if part_object.features is None:
        return
    try:
        for describer in describers:
            part_object.features |= describer.describe(part_object.region, wanted)
    except UnmeasurableError:
        part_object.features = None
