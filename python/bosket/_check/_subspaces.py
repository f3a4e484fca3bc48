"""The checks of subspaces."""
