"""Cluster two real tables that come with scikit-learn, and check the results against the twins."""

import numpy as np
from sklearn.datasets import load_digits, load_iris

import bosket

digits = load_digits()
kmeans = bosket.KMeans(10, n_init=10, random_state=0).fit(digits.data)
print(f"k-means on {len(digits.data):,} handwritten digits")
for cluster in range(10):
    counts = np.bincount(digits.target[kmeans.labels_ == cluster])
    share = counts.max() / counts.sum()
    print(f"  cluster {cluster}: {counts.sum():3} images, {share:4.0%} of them a {counts.argmax()}")

flowers = load_iris().data
dbscan = bosket.DBSCAN(eps=0.5, min_samples=5).fit(flowers)
print(f"\nDBSCAN on {len(flowers)} irises finds {dbscan.labels_.max() + 1} clusters")
for role, count in zip(*np.unique(dbscan.roles_, return_counts=True), strict=True):
    print(f"  {role:6} {count:3}")

print()
print(bosket.crosscheck(dbscan, flowers))
