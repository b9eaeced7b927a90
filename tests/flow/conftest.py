import pytest

from tests.flow.kit import Ran
from tests.runtime.conftest import stage  # noqa: F401


@pytest.fixture
def ran():
    return Ran()
