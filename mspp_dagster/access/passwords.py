"""Passwords, as Argon2 hashes."""

import secrets
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from mspp_dagster.errors import UsageError

SHORTEST, LONGEST = 10, 1000

_HASHER = PasswordHasher()
_AT_ONCE = threading.Semaphore(2)
"""A check takes 64 MB."""


def hashed(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise UsageError(f"A password needs {SHORTEST} to {LONGEST:,} characters.")
    return _HASHER.hash(_bytes(password))


def matches(stored: str | None, password: str) -> bool:
    """Takes as long without a stored hash, so the time does not tell who has an account."""
    try:
        with _AT_ONCE:
            return _HASHER.verify(stored or _decoy(), _bytes(password))
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())


def _bytes(password: str) -> bytes:
    # Keyboards spell an accented letter in more than one way.
    return unicodedata.normalize("NFKC", password).encode(errors="replace")
