"""Jobs for the pool's workers, which import them by name."""

import os
import time

from vlab.errors import VlabError


def whereabouts(*, progress):
    print("noise")
    return os.getpid(), os.getcwd()  # noqa: PTH109


def endless(*, progress):
    while True:
        progress(1, 4)
        time.sleep(0.01)


def mistaken(*, progress):
    raise VlabError("Mend it.")


def dying(*, progress):
    os._exit(1)
