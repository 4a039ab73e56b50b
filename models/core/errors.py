"""What can go wrong with a user's recipe or examples."""


class ModelError(ValueError):
    """A model cannot be trained or applied. The message is for the user."""
