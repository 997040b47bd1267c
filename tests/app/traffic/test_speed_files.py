from tests.app.traffic.support import NOON

URL = "/v1/networks/street"
STREET = """<osm version="0.6"><node id="1" lon="0.01" lat="0"/><node id="2" lon="0.02" lat="0"/>
<way id="7"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/></way></osm>"""


def test_a_speed_of_zero_closes_a_road_until_the_next_file(client):
    def closed_after(speeds):
        sent = {"files": {"file": speeds}, "data": {"time": NOON.isoformat()}}
        client.post(f"{URL}/readings/import", **sent).raise_for_status()
        return [incident["edges"] for incident in client.get(f"{URL}/incidents").json()["incidents"]]

    upload = {"files": {"file": ("street.osm", STREET)}, "data": {"name": "street"}}
    client.post("/v1/networks/import", **upload).raise_for_status()
    assert closed_after("1,2,20\n") == []
    assert closed_after("2,1,0\n") == [["7:2-1"]]
    assert closed_after("1,2,30\n") == []
