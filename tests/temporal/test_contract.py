from contextlib import asynccontextmanager

import pytest

from crewrt.temporal import Remote
from tests.background.contract import Contract

pytestmark = pytest.mark.usefixtures("store")


class TestWorkers(Contract):
    @pytest.fixture
    def submitter(self):
        return Remote

    @pytest.fixture
    def serving(self, working):
        @asynccontextmanager
        async def serving(target, response_format=None, **options):
            async with (
                working(target, response_format=response_format, **options),
                Remote(target, response_format=response_format) as remote,
            ):
                yield remote

        return serving
