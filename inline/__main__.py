"""`python -m inline`."""

from inline.cli import main

main()
