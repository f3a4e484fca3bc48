"""The checks of concepts."""
