import pytest

from tests.dq.profiling.bench import bench_in


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with bench_in(tmp_path_factory.mktemp("year=2014 [it's]")) as bench:
        yield bench
