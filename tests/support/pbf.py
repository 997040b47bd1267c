"""PBF files of a few kilobytes that stand for gigabytes. No ordinary writer makes such blocks."""

import zlib


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(tag, value):
    if isinstance(value, int):
        return _varint(tag << 3) + _varint(value)
    return _varint(tag << 3 | 2) + _varint(len(value)) + value


def _blob(kind, data):
    blob = _field(2, len(data)) + _field(3, zlib.compress(data))
    header = _field(1, kind) + _field(3, len(blob))
    return len(header).to_bytes(4) + header + blob


def _file(group, copies):
    texts = b"".join(_field(1, text) for text in (b"", b"highway", b"residential", b"x" * 1000))
    header = _blob(b"OSMHeader", _field(4, b"OsmSchema-V0.6") + _field(4, b"DenseNodes"))
    return header + _blob(b"OSMData", _field(1, texts) + _field(2, group)) * copies


def _way(keys, values, ref_count):
    return _field(3, _field(1, 1) + _field(2, keys) + _field(3, values) + _field(8, b"\2" * ref_count))


def many_nodes():
    steps = b"\2" * 10_000_000
    return _file(_field(2, _field(1, steps) + _field(8, steps) + _field(9, steps)), 30)


def long_ways():
    return _file(_way(b"\1", b"\2", 500_000), 1000)


def repeated_texts():
    return _file(_way(b"\3" * 10_000_000, b"\3" * 10_000_000, 2), 1)
