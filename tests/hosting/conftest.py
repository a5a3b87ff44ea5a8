import os

import pytest

from tests.hosting.servers import redis_server, s3_server


@pytest.fixture(scope="session", autouse=True)
def no_metadata_lookups():
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def s3():
    with s3_server() as server:
        yield server


@pytest.fixture(scope="session")
def broker():
    with redis_server() as url:
        yield url
