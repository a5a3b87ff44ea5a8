"""Real servers on loopback."""

import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import uuid
from contextlib import closing, contextmanager
from email import message_from_bytes, policy
from pathlib import Path

import psycopg2
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def require(found, what):
    """Skip without a program, except in CI, where a skip would hide that it was not installed."""
    if os.environ.get("MSPP_QUICK"):
        pytest.skip(f"make quick does without {what}")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


class Postgres:
    def __init__(self, port, restart):
        self.port = port
        self.restart = restart
        """As after a crash."""

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with closing(psycopg2.connect(host="127.0.0.1", port=self.port, user="postgres")) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"


@contextmanager
def postgres_server():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(require(debian[-1] if debian else shutil.which("initdb"), "PostgreSQL")).parent
    owner = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It refuses to run as root.
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)

        def call(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off"
        starting = "pg_ctl", "-o", options, "-l", f"{folder}/log", "-w"
        call(*starting, "start")
        try:
            yield Postgres(port, lambda: call(*starting, "-m", "immediate", "restart"))
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


def make_certificate(folder, name="IP:127.0.0.1"):
    """A new self-signed certificate for this name, as its file and a server's TLS context."""
    certificate, key = folder / f"{uuid.uuid4().hex}.pem", folder / f"{uuid.uuid4().hex}.key"
    command = [
        *(require(shutil.which("openssl"), "OpenSSL"), "req", "-x509", "-nodes", "-days", "2"),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj", "/CN=Test"),
        *("-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate),
    ]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    return certificate, context


class MailServer:
    """It refuses mail to unknown@, puts off that to later@, and breaks off over that to hangup@."""

    password = "the right password"

    def __init__(self):
        self.port = free_port()
        self.received = []
        self.logins = 0
        self.settings = {"host": "127.0.0.1", "port": self.port, "sender": "mspp@example.org"}
        self._controller = None

    def start(self, **options):
        """The options are those of aiosmtpd's Controller."""
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            server_hostname="localhost",
            authenticator=self._log_in,
            **{"auth_require_tls": False} | options,
        )
        self._controller.start()
        return self

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def _log_in(self, server, session, envelope, mechanism, login):
        self.logins += 1
        return AuthResult(success=login.password.decode() == self.password, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address.startswith("unknown@"):
            return "550 No such mailbox"
        if address.startswith("later@"):
            return "451 Try again later"
        if address.startswith("hangup@"):
            server.transport.abort()
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"
