"""The version of archsearch. pyproject.toml reads it from here."""

__version__ = "0.5.0"
