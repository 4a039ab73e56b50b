"""What can go wrong with a recipe, its examples or a part."""


class ModelError(ValueError):
    """A model cannot be trained or applied. The message is for the user."""


class NothingToLearnError(ModelError):
    """The training data lacks what a step learns from. The message says what it lacks."""


class UnmeasurableError(Exception):
    """This part cannot be measured any further, so it is `manual`. The message says why, in a few words."""

    def __init__(self, message: str, code: str = "empty") -> None:
        """`code` is the result's reason code."""
        super().__init__(message)
        self.code = code
