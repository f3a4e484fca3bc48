"""The checks of som."""
