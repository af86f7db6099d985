"""The sets that strangers are measured on, and which of their people constants were fitted to."""

import functools

import facecore as fc
import numpy as np

DETECTED = ("yale", "imm", "gt")


@functools.cache
def load(name):
    return fc.datasets.load(name, detect=name in DETECTED, colour=True)


def fitting_half(faces):
    return faces.select(np.sort(np.concatenate(faces.by_person()[0::2])))


def unseen_half(faces):
    return faces.select(np.sort(np.concatenate(faces.by_person()[1::2])))
