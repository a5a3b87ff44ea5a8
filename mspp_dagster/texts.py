"""Small pieces of text that the command line and the server read or write alike."""

from mspp_dagster.errors import UsageError


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def pairs(option: str, given: list[str] | None, example: str) -> dict[str, str]:
    """Options like `--key region=02`."""
    found: dict[str, str] = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        if not equals or name.strip() in found:
            raise UsageError(
                f'{option} takes each name once, like {option} {example}, and "{text}" is not so.'
            )
        found[name.strip()] = value
    return found
