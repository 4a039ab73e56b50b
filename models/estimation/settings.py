"""A recipe's keys for its estimator."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from models.core.step import StepSettings
from models.estimation.methods import CLASSIFICATION, REGRESSION
from models.estimation.scaling import Scaling


class EstimateSettings(StepSettings):
    regression: list[str] = ["forward", "pcr", "ridge", "lasso", "elastic_net", "pls", "kernel"]
    classification: list[str] = ["correspondence", "lda"]
    scalings: list[Scaling] = Field(["none"], min_length=1)
    shortlist: str = ""  # a glob; each method is also tried on just these features
    max_features: int | None = Field(None, ge=1)
    folds: Annotated[int, Field(ge=2)] | Literal["each"] | None = None  # None: 5, or each of at most 10 groups
    coverage: float = Field(0.95, ge=0.5, lt=1)
    max_novelty: float = Field(1.5, gt=0)  # times the distance that 99 % of held-out examples stay within
    accept_guessing: bool = False  # grade even if validation finds the model no better than guessing
    optional: bool = False  # without any value or label to learn, the model is made without an estimate
    per_label: bool = False
    prefer: Literal["sparse", "accurate"] = "sparse"  # sparse: the fewest features within a standard error of the best
    separation: bool = False  # the report says how far apart each pair of classes lies

    @field_validator("regression", "classification")
    @classmethod
    def _known(cls, names: list[str], info: ValidationInfo) -> list[str]:
        known = REGRESSION if info.field_name == "regression" else CLASSIFICATION
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"'{unknown[0]}' is not one of {', '.join(known)}")
        return list(dict.fromkeys(names))
