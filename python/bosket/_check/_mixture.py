"""The checks of mixture."""
