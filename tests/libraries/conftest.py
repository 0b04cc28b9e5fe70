from contextlib import closing

import pytest

from libraries.workers import Pair


@pytest.fixture(scope="module")
def both():
    with closing(Pair()) as pair:
        yield pair
