"""The checks of spectral."""
