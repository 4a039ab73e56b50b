"""The methods that a recipe can name. To add one, write a function that yields candidates and list it here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from models.estimation import classification, regression
from models.estimation.examples import MOST_EXAMPLES
from models.estimation.forms import Array, Candidate
from models.estimation.grouping import FEW_VALUES

PAIRWISE_ROWS = 2500  # for the methods whose memory grows with the square of the rows


class Method(NamedTuple):
    path: Callable[[Array, Array, int], Iterator[Candidate]]
    selects: bool = False  # it picks its own columns; any other is handed the most relevant `max_features`
    least_values: int = 2  # of a target that repeats its values; with fewer, it would answer with those alone
    most_rows: int = MOST_EXAMPLES  # it is fitted to so many at most, spread evenly over the targets


REGRESSION = {
    "forward": Method(regression.forward, selects=True),
    "pcr": Method(regression.pcr),
    "ridge": Method(regression.ridge),
    "lasso": Method(regression.lasso, selects=True),
    "elastic_net": Method(regression.elastic_net, selects=True),
    "pls": Method(regression.pls),
    "kernel": Method(regression.kernel, least_values=5),
    "correspondence": Method(classification.correspondence, least_values=FEW_VALUES + 1, most_rows=PAIRWISE_ROWS),
}
CLASSIFICATION = {
    "correspondence": Method(classification.correspondence, most_rows=PAIRWISE_ROWS),
    "lda": Method(classification.lda),
    "wilks": Method(classification.wilks, selects=True),
    "dummy_net": Method(classification.dummy_net, selects=True),
    "quadratic": Method(classification.quadratic, selects=True),
    "svm": Method(classification.svm, most_rows=PAIRWISE_ROWS),
    "formed_svm": Method(classification.formed_svm, selects=True, most_rows=PAIRWISE_ROWS),
}
