"""The easy way to write a step that turns a region of a part into named numbers."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, ClassVar, Self

from models.core.errors import ModelError, UnmeasurableError
from models.core.findings import Findings, PartObject, Region
from models.core.step import Step, StepSettings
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
    def fit(cls, settings: Self, training: TrainingSet) -> Self:
        return settings

    def apply(self, findings: Findings) -> None:
        wanted = findings.wanted_features
        if wanted == frozenset():
            return
        if findings.objects is None:
            self._add(self.describe(findings.region, wanted), findings)
        elif findings.in_training:
            if not findings.objects:
                raise UnmeasurableError("no object was found")
            self._add(self.describe(findings.objects[0].region, wanted), findings)
        elif findings.objects:
            list(findings.map_tiles(partial(self._describe_object, wanted), findings.objects))
            of_the_largest = findings.objects[0].features
            findings.features = {} if of_the_largest is None else findings.features | of_the_largest

    def _add(self, features: dict[str, float], findings: Findings) -> None:
        if findings.in_training and (taken := features.keys() & findings.features.keys()):
            raise ModelError(f"two steps both give the feature '{min(taken)}'")
        findings.features |= features

    def _describe_object(self, wanted: Collection[str] | None, part_object: PartObject) -> None:
        if part_object.features is None:
            return
        try:
            part_object.features |= self.describe(part_object.region, wanted)
        except UnmeasurableError:
            part_object.features = None
