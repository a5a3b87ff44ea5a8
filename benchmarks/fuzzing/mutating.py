"""Small random changes to a valid input."""

import io
import random
import re
import zipfile

_NUMBERS = [
    *(
        b"0",
        b"-1",
        b"00",
        b"13",
        b"53",
        b"999",
        b"8999",
        b"9999",
        b"65536",
        b"2147483648",
        b"9" * 19,
        b"9" * 5000,
    ),
    *(
        b"1e999",
        b"1e-999",
        b"1e99999999",
        b"0.5",
        b"NaN",
        b"inf",
        b"1_0",
        b"0x1f",
        b"",
        "٣".encode(),
        "²".encode(),
    ),
]
_TOKENS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#$%&'()*+,-./:;<=>?@[\\]^`{|}~\x1a\x7f\x80\xff"),
    *(
        b"..",
        b"{{",
        b"{%",
        b"${",
        b"&a ",
        b"*a",
        b"!!",
        b"<<: ",
        b"- ",
        b"[]",
        b"{}",
        b"null",
        b"true",
        b"\\ud800",
        b"\\0",
    ),
    *(b"&#0;", b"&#xD800;", b"&amp;", b"<![CDATA[", b"<!--", b"(" * 400, b"[" * 400, b"-" * 400, b"a" * 300),
    *(character.encode() for character in "\ufeff\u0130\u017f\u2028\u00a0😀"),
]
_WORD = re.compile(rb"[A-Za-z_][\w.-]*")
_VALUE = re.compile(rb'(?<==")[^"]*|(?<=>)[^<\s][^<]*|(?<=: )[^,}\n]+')


def mutated(content: bytes, chance: random.Random) -> bytes:
    """In a zip, mostly one of the members is changed, or nothing would get past its checksums."""
    if not content.startswith(b"PK") or chance.random() < 0.15:
        for _ in range(chance.choice([1, 1, 1, 2, 3])):
            content = _changed(content, chance)
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
        names = [name for name in old.namelist() if not re.search("theme|docProps", name)]
        chosen = chance.choice(names + [name for name in names if re.search(r"sheet\d|content", name)] * 2)
        for name in old.namelist():
            new.writestr(
                zipfile.ZipInfo(name), mutated(old.read(name), chance) if name == chosen else old.read(name)
            )
    return packed.getvalue()


def _changed(content: bytes, chance: random.Random) -> bytes:
    start = chance.randint(0, len(content))
    end = start + chance.choice([1, 1, 2, 4, 16])
    words, lines = _WORD.findall(content) or [b"a"], content.splitlines(keepends=True) or [b""]

    def swapped(pattern: re.Pattern[bytes], choices: list[bytes]) -> bytes:
        found = list(pattern.finditer(content))
        left, right = chance.choice(found).span() if found else (start, start)
        return content[:left] + chance.choice(choices) + content[right:]

    match chance.randrange(11):
        case 0:
            return content[:start] + content[end:]
        case 1:
            return content[:start] + chance.choice(_TOKENS) + content[chance.choice([start, end]) :]
        case 2:
            return (
                content[:start]
                + chance.choice([b"\0", b"\xff", chance.randbytes(1)]) * (end - start)
                + content[end:]
            )
        case 3 | 4:
            return swapped(re.compile(rb"\d+"), _NUMBERS)
        case 5:
            return swapped(_WORD, words)
        case 6 | 7:
            return swapped(_VALUE, chance.choice([_NUMBERS, _TOKENS, _VALUE.findall(content) or words]))
        case 8:
            lines.insert(chance.randint(0, len(lines)), chance.choice(lines))
        case 9:
            del lines[chance.randrange(len(lines))]
        case _:
            return content[:start]
    return b"".join(lines)
