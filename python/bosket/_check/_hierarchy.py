"""The checks of hierarchy."""
