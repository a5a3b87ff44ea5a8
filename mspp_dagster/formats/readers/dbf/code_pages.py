"""The encoding that the language driver byte of a DBF's header stands for."""

# A code page has several drivers, since each also fixed a country's sort order.
_DRIVERS = {
    # MS-DOS
    "cp437": (0x01, 0x09, 0x0B, 0x0D, 0x0F, 0x11, 0x15, 0x18, 0x19, 0x1B),
    "cp737": (0x6A,),
    "cp850": (0x02, 0x0A, 0x0E, 0x10, 0x12, 0x14, 0x16, 0x1A, 0x1D, 0x25, 0x37),
    "cp852": (0x1F, 0x22, 0x23, 0x40, 0x64),
    "cp857": (0x6B,),
    "cp860": (0x24,),
    "cp861": (0x67,),
    "cp863": (0x1C,),
    "cp865": (0x08, 0x17, 0x66),
    "cp866": (0x26, 0x65),
    # Thai, Japanese, Chinese and Korean
    "cp874": (0x50, 0x7C),
    "cp932": (0x13, 0x7B),
    "cp936": (0x4D, 0x7A),
    "cp949": (0x4E, 0x79),
    "cp950": (0x4F, 0x78),
    # Windows
    "cp1250": (0xC8,),
    "cp1251": (0xC9,),
    "cp1252": (0x03, 0x57, 0x58, 0x59),
    "cp1253": (0xCB,),
    "cp1254": (0xCA,),
    "cp1255": (0x7D,),
    "cp1256": (0x7E,),
    # Macintosh
    "mac_cyrillic": (0x96,),
    "mac_greek": (0x98,),
    "mac_latin2": (0x97,),
    "mac_roman": (0x04,),
}

ENCODINGS = {0: "utf-8"} | {driver: name for name, drivers in _DRIVERS.items() for driver in drivers}
"""By driver. Zero names no code page, so such a file is read as UTF-8."""
