import contextlib
import os
import select
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from station.errors import InputError
from station.forked import Forked, Shelf


class Adder:
    def __init__(self, shelf):
        self.shelf, self.total = shelf, 0

    def add(self, shelved):
        self.total += int(self.shelf.get(shelved).sum())
        return self.total

    def refuse(self):
        raise InputError("no")

    def die(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def freeze(self):
        time.sleep(60)


@contextlib.contextmanager
def adder(**settings):
    shelf = Shelf()
    with contextlib.closing(Forked(Adder(shelf), shelf, **settings)) as copy:
        yield shelf, copy


def test_an_array_keeps_its_place_until_the_copy_has_read_it():
    with adder() as (shelf, copy):
        arrays = [np.full((3, 5000 + i % 2), i, np.uint16) for i in range(200)]
        asked = [copy.call(Adder.add, shelf.put(array)) for array in arrays]
        assert [each.result() for each in asked] == np.cumsum([a.sum() for a in arrays]).tolist()


def test_a_place_is_used_again_once_it_is_dropped():
    shelf = Shelf()
    held = shelf.put(np.ones(100))
    offsets = {shelf.put(np.zeros(100)).offset for _ in range(50)}
    assert len(offsets) == 1 and shelf.get(held).sum() == 100


def test_an_error_is_raised_where_it_was_asked_for_and_the_copy_works_on():
    with adder() as (shelf, copy):
        with pytest.raises(InputError, match="no"):
            copy.call(Adder.refuse).result()
        assert copy.call(Adder.add, shelf.put(np.ones(3))).result() == 3


@pytest.mark.parametrize("method", [Adder.die, Adder.freeze])
def test_a_copy_that_dies_or_freezes_is_an_error(method):
    with adder(patience_s=0.2) as (_, copy), pytest.raises(ChildProcessError):
        copy.call(method).result()


def test_a_copy_holds_none_of_its_parents_pipes_open():
    near, far = os.pipe()
    with adder():
        os.close(far)
        assert select.select([near], [], [], 30)[0] and os.read(near, 1) == b""
    os.close(near)


def test_copies_end_when_their_parent_is_killed():
    script = (
        "import os; from station.forked import *; shelf = Shelf(); "
        "copies = [Forked(None, shelf) for _ in range(3)]; os.kill(os.getpid(), 9)"
    )
    # They share its output, so this returns only when they have all gone.
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (ran.returncode, ran.stderr) == (-signal.SIGKILL, b"")
