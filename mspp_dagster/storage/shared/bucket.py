"""The store's backend for S3-compatible storage."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from mspp_dagster.errors import StorageError
from mspp_dagster.model.schema.cluster import StoreEntry
from mspp_dagster.model.secrets import redacted
from mspp_dagster.storage.backends import StoredFile

_PART = 32 << 20
_ADVICE = {
    "NoSuchBucket": "the bucket does not exist. Create it first",
    **dict.fromkeys(
        ["403", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch"],
        "access is denied. Check access_key and secret_key, and their rights to list, read, write and delete",
    ),
}


@lru_cache(maxsize=4)
def _client(entry: StoreEntry) -> Any:
    import boto3
    from botocore.config import Config

    config = Config(
        connect_timeout=10,
        read_timeout=60,
        retries={"mode": "standard", "total_max_attempts": 4},
        max_pool_connections=32,
        # The mode "auto", which the machine's AWS settings may name, asks the instance metadata service.
        defaults_mode="standard",
        ignore_configured_endpoint_urls=True,
        # Not every server knows the newer checksums. A signed body has the server check its SHA-256.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        s3={"payload_signing_enabled": True, "addressing_style": "path" if entry.endpoint else "auto"},
    )
    session = boto3.Session(entry.access_key or None, entry.secret_key or None, region_name=entry.region)
    return session.client("s3", endpoint_url=entry.endpoint, config=config)


class Bucket:
    """A backend that keeps its files under a prefix in an S3 bucket. Its errors never quote the keys."""

    def __init__(self, entry: StoreEntry) -> None:
        assert entry.s3 is not None
        self._entry = entry
        self._bucket, _, self._prefix = f"{entry.s3}/".removeprefix("s3://").partition("/")

    def __str__(self) -> str:
        return f"{self._entry.s3}" + (f" at {self._entry.endpoint}" if self._entry.endpoint else "")

    def files(self, prefix: str) -> Iterator[StoredFile]:
        """The objects whose names start with the prefix, without those that only stand for a folder."""
        with self._reached() as client:
            pages = client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
                for entry in (
                    listed for listed in page.get("Contents", ()) if not listed["Key"].endswith("/")
                ):
                    name = entry["Key"].removeprefix(self._prefix)
                    yield StoredFile(name, entry["Size"], entry["LastModified"].timestamp())

    def has(self, name: str) -> bool:
        """Whether the bucket has an object of exactly this name."""
        # Unlike a HEAD request, a listing tells a missing file from a missing bucket.
        return any(file.name == name for file in self.files(name))

    def get(self, name: str, target: Path) -> bool:
        """Download an object to `target`. Returns False when there is none."""
        with self._reached() as client:
            try:
                body = client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"]
            except client.exceptions.NoSuchKey:
                return False
            with body, target.open("wb") as file:
                file.writelines(body.iter_chunks(1 << 20))
        return True

    def put(self, name: str, source: Path) -> None:
        """Upload a file, a large one in parts. The object appears whole or not at all."""
        from boto3.s3.transfer import TransferConfig

        with self._reached() as client:
            parts = TransferConfig(multipart_threshold=_PART, multipart_chunksize=_PART, max_concurrency=4)
            client.upload_file(str(source), self._bucket, self._prefix + name, Config=parts)

    def touch(self, name: str) -> None:
        """Make an object count as modified now, by copying it onto itself."""
        place = {"Bucket": self._bucket, "Key": self._prefix + name}
        with self._reached() as client:
            client.copy_object(**place, CopySource=place, MetadataDirective="REPLACE")

    def remove(self, name: str) -> None:
        """Delete an object. It need not exist."""
        with self._reached() as client:
            client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    @contextmanager
    def _reached(self) -> Iterator[Any]:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield _client(self._entry)
        except (Boto3Error, BotoCoreError, ClientError, OSError) as error:
            refusal = error if isinstance(error, ClientError) else error.__context__
            if isinstance(refusal, ClientError):  # A server's own words may repeat the request.
                code = refusal.response.get("Error", {}).get("Code")
                cause = _ADVICE.get(code, f"it answers {code}")
            else:
                cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
            cause = redacted(cause, [self._entry.secret_key, self._entry.access_key])
            raise StorageError(f"The store {self} cannot be used: {cause.rstrip('.')}.") from None
