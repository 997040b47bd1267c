import pytest

from planner import read_network
from tests.support.maps import osm_xml


@pytest.fixture
def read_map(tmp_path):
    def read(*arguments, **options):
        (tmp_path / "map.osm").write_bytes(osm_xml(*arguments, **options))
        return read_network(tmp_path / "map.osm")

    return read
