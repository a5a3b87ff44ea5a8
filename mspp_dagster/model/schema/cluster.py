"""The settings that spread a project over several machines, and the combinations that cannot work."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from mspp_dagster.model.schema import values
from mspp_dagster.model.schema.base import Entry

_FOR_S3 = ("endpoint", "region", "access_key", "secret_key", "aws_credentials")


def _is_url(value: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(value)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


# No message repeats a value: it may hold a password.
def _bucket(value: str) -> str:
    if not re.fullmatch(r"s3://[\w.-]{3,255}(/(?!\.\.?(/|$))[\w.=-]+)*/?", value, re.ASCII):
        raise ValueError("write it like s3://bucket/folder, in ASCII letters, digits, dots and dashes.")
    return value.rstrip("/")


def _endpoint(value: str) -> str:
    if not _is_url(value, "https", "http") or "@" in value or "?" in value:
        raise ValueError("write it like https://s3.example.org:9000, without a user or a password.")
    return value


def _broker(value: str) -> str:
    if not _is_url(value, "redis", "rediss") or not re.fullmatch(r"/?\d*", urlsplit(value).path):
        raise ValueError(
            "write it like redis://:password@host:6379/0, or rediss:// for TLS. "
            "Percent-encode punctuation in the password."
        )
    return value


Broker = Annotated[str, AfterValidator(_broker)]


class StoreEntry(Entry):
    folder: str | None = Field(default=None, min_length=1, description="A folder that every machine mounts.")
    s3: Annotated[str, AfterValidator(_bucket)] | None = Field(default=None, description="s3://bucket/folder")
    endpoint: Annotated[str, AfterValidator(_endpoint)] | None = Field(
        default=None, description="The S3-compatible server. By default Amazon's."
    )
    region: str = Field(
        default="us-east-1",
        pattern=r"^[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?$",
        description="The region of the bucket.",
    )
    access_key: str = Field(default="", repr=False, description="The id of the key that opens the bucket.")
    secret_key: str = Field(default="", repr=False, description="The secret of that key.")
    aws_credentials: bool = Field(
        default=False, description="Look for credentials as AWS's tools do, the instance's role included."
    )
    cache: values.Size = Field(default=10**10, description="Local copies on each machine. By default 10GB.")

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.folder is None) == (self.s3 is None):
            raise ValueError("give either folder or s3.")
        if self.folder and (idle := [key for key in _FOR_S3 if key in self.model_fields_set]):
            raise ValueError(f"{idle[0]} is for s3, not for a folder.")
        keys = [self.access_key, self.secret_key]
        if self.s3 and (any(keys) if self.aws_credentials else not all(keys)):
            raise ValueError("s3 needs either access_key and secret_key, or aws_credentials: true.")
        return self


def cluster_faults(
    root: Path, store: StoreEntry | None, has_broker: bool, has_database: bool
) -> Iterator[tuple[str, str]]:
    """Each with the setting that it is about."""
    if has_broker and not has_database:
        yield "broker", "broker needs repository: workers on other machines cannot use SQLite."
    if has_broker and store is None:
        yield "broker", "broker needs store, a shared folder or S3: each worker's own files are its alone."
    if store and store.s3 and not find_spec("boto3"):
        yield "store", "a store on S3 needs more libraries: pip install 'mspp-dagster[cluster]'."
    if store and store.folder and (root / store.folder).resolve().is_relative_to(root / ".mspp"):
        yield "store", "store.folder cannot be in .mspp, which is each machine's own."
