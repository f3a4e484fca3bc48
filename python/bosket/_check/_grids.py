"""The checks of grids."""
