"""Random damage to a file: a few of its words or bytes are changed, moved or lost."""

import re

_WORDS = re.compile(rb"[\w.\x80-\xff]+|\s+|.", re.DOTALL)
_ODD = [
    *(b"", b"0", b"-1", b"1e308", b"1e999", b"1e-300", b"nan", b"inf", b"null", b"true", b"1,5", b"9" * 25),
    *(b"9" * 5000, b"x" * 300, b"\0", b"\xff", b"\n", b"\r", b'"', b",", b";", b"(", b"[]", b"{}", b"@"),
    *(b"\\u0000", b"\\ud800", b"&#0;", b"24:00", b"9999", b"0001", b"EMPTY", "²".encode(), "٣".encode()),
]


def damaged(content, rng):
    words = _WORDS.findall(content)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        # Damage to a value gets further into a reader than damage to its punctuation.
        values = [at for at, word in enumerate(words) if word[-1:].isalnum()]
        at = rng.choice(values) if values and rng.random() < 0.7 else rng.randrange(len(words))
        match rng.randrange(10):
            case 0:
                words[at : at + rng.randrange(1, 30)] = [b""]
            case 1:
                words[at:at] = words[at : at + rng.randrange(1, 30)]
            case 2:
                words[at] = rng.randbytes(len(words[at]))
            case 3 | 4:
                words[at] = rng.choice(words)
            case _:
                words[at] = rng.choice(_ODD)
    return b"".join(words)
