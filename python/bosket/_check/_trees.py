"""The checks of trees."""
