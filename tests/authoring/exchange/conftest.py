import pytest

from tests.support.exchange import Calculator


@pytest.fixture
def calc(tmp_path):
    return Calculator(tmp_path)
