"""The checks of ensembles."""
