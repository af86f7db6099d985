"""Writes python/facecore/networks/dlib_centres.npy: where faces crowd in the network's space.

The centres are k-means of one vector for each of every second person of LFW. No centre is the
mean of fewer than five people, so that none is anybody's face.
"""

from pathlib import Path

import numpy as np
from facecore.faces.embedding import output_of
from facecore.networks import dlib
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from strangers import fitting_half, load, photo_of

CENTRES, FEWEST_PEOPLE = 256, 5

faces, network = fitting_half(load("lfw")), dlib.Dlib()
vectors = np.array(
    [output_of(network, photo_of(faces, images[0]), True) for images in faces.by_person()]
)
centres = KMeans(CENTRES, n_init=3, random_state=0).fit(vectors).cluster_centers_
for _ in range(10):
    # Each centre first takes its fewest people, and everybody else joins their nearest.
    squares = cdist(centres, vectors, "sqeuclidean")
    groups = squares.argmin(axis=0)
    seats, people = linear_sum_assignment((squares - squares.min(axis=0)).repeat(FEWEST_PEOPLE, 0))
    groups[people] = seats // FEWEST_PEOPLE
    centres = np.array([vectors[groups == group].mean(axis=0) for group in range(CENTRES)])
np.save(Path(dlib.__file__).with_name("dlib_centres.npy"), centres.astype(np.float16))
print(f"{len(vectors)} people, at least {np.bincount(groups).min()} to a centre")
print(f"the nearest face to any centre is {cdist(centres, vectors).min():.2f} away")
