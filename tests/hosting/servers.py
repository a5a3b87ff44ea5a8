"""Redis and an S3-compatible server, SeaweedFS, on loopback and with made-up credentials."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.servers import require
from tests.site import REPOSITORY, wait_until

ACCESS_KEY, SECRET_KEY, REDIS_PASSWORD = "test-access-key", "test-secret-3f9c", "test-redis-7b1e"


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, folder):
    with Path(folder, "log").open("ab") as log:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def redis_server():
    program, (port,) = require(shutil.which("redis-server"), "Redis"), free_ports(1)
    command = [program, "--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", REDIS_PASSWORD]
    with tempfile.TemporaryDirectory() as folder, running(command, folder):
        wait_until(lambda: is_listening(port))
        yield f"redis://:{REDIS_PASSWORD}@127.0.0.1:{port}/0"


class S3:
    BUCKET = "statistics"

    def __init__(self, port):
        self.endpoint = f"http://127.0.0.1:{port}"
        self.client = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1").client(
            "s3", endpoint_url=self.endpoint, config=Config(retries={"total_max_attempts": 1})
        )

    def is_ready(self):
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=self.BUCKET)
            return self.client.put_object(Bucket=self.BUCKET, Key="ready", Body=b"ready" * 1000)
        except (BotoCoreError, ClientError):
            return False

    def new_store(self):
        place = {"s3": f"s3://{self.BUCKET}/{uuid.uuid4().hex}", "endpoint": self.endpoint}
        return place | {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY}


@contextmanager
def s3_server():
    places = f"{os.environ['PATH']}{os.pathsep}{REPOSITORY / '.tools' / 'bin'}"
    program = require(shutil.which("weed", path=places), "SeaweedFS")
    parts = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(parts))
    with tempfile.TemporaryDirectory() as folder:
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        user = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [user]}))
        command = [
            *(program, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *(f"-dir={folder}", "-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.peers=none"),
            *(f"-{part}.localSocket={folder}/{part}.sock" for part in ("s3", "filer")),
            *(f"{part}={port}" for part, port in zip(parts, ports, strict=True)),
        ]
        with running(command, folder):
            server = S3(ports[0])
            wait_until(server.is_ready, 120)
            yield server
