from bosket import partition
from bosket.reference import _lloyd, _minibatch
from bosket.reference._distances import euclidean_distances


class Observations(_lloyd.Points):
    lloyd, assign, mean_variance = _lloyd.lloyd, _lloyd.assign, _lloyd.mean_variance
    plusplus_centers, random_centers = _lloyd.plusplus_centers, _lloyd.random_centers
    minibatch, minibatch_step = _minibatch.minibatch, _minibatch.minibatch_step
    sample = _minibatch.sample


class Engine:
    observe = Observations
    euclidean_distances = staticmethod(euclidean_distances)


class KMeans(partition.KMeans):
    """`bosket.KMeans`, computed by `lloyd`."""

    _engine = Engine()


class MiniBatchKMeans(partition.MiniBatchKMeans):
    """`bosket.MiniBatchKMeans`, computed by `minibatch`."""

    _engine = Engine()
