"""Small OpenStreetMap files."""

STREET = {"highway": "residential"}
# Nodes 1 to 9 form a square in reading order, 100 m apart, in Lisbon.
POINTS = {
    1 + 3 * row + column: (-9.14 + column * 0.00115, 38.72 - row * 0.0009)
    for row in range(3)
    for column in range(3)
}
CROSSROADS = {
    10: ([4, 5], STREET),
    11: ([5, 6], STREET),
    12: ([2, 5], STREET),
    13: ([5, 8], STREET),
    14: ([6, 3, 2], STREET),
}
BAN = [("from", "way", 10), ("via", "node", 5), ("to", "way", 13)]


def osm_xml(ways, node_tags=None, relations=(), points=POINTS):
    def tags(pairs):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in pairs.items())

    parts = [
        f'<node id="{n}" lon="{x}" lat="{y}">{tags((node_tags or {}).get(n, {}))}</node>'
        for n, (x, y) in points.items()
    ]
    for way, (nodes, pairs) in ways.items():
        parts += [f'<way id="{way}">', *(f'<nd ref="{node}"/>' for node in nodes), tags(pairs), "</way>"]
    for number, (pairs, members) in enumerate(relations):
        parts += [f'<relation id="{number + 1}">', tags({"type": "restriction"} | pairs)]
        parts += [
            *(f'<member role="{role}" type="{kind}" ref="{ref}"/>' for role, kind, ref in members),
            "</relation>",
        ]
    return f'<osm version="0.6">{"".join(parts)}</osm>'.encode()
