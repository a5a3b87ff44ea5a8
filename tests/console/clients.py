"""The console without Dagster, on a port of its own, and its users."""

import contextlib
import socket
import threading

import httpx
import uvicorn
from starlette.responses import PlainTextResponse

from mspp_dagster.console.app import gated, open_server_state
from tests.site import wait_until

PASSWORD = "a long enough password"
MARKUP = "<img src=x onerror=alert(1)>"


async def _dagster(scope, receive, send):
    if scope["type"] == "websocket":
        await receive()
        await send({"type": "websocket.accept"})
        while (message := await receive())["type"] == "websocket.receive":
            await send({"type": "websocket.send", "text": message["text"]})
    else:
        await PlainTextResponse("Dagster")(scope, receive, send)


class Console:
    def __init__(self, site, stack):
        self.site = site
        self._stack = stack
        self._tokens = {}
        self.server_state = stack.enter_context(open_server_state(site.project.model()))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.gate = gated(self.server_state, _dagster, port, set(), lambda path: None)
        config = uvicorn.Config(self.gate, lifespan="off", log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        wait_until(lambda: server.started)

    def stranger(self, **headers):
        client = httpx.Client(
            base_url=self.url,
            headers=headers,
            trust_env=False,
            follow_redirects=True,
            timeout=60,
            verify=False,
        )
        return self._stack.enter_context(client)

    def client(self, role="admin", *more):
        """With the token of a user who is named after the first role."""
        if role not in self._tokens:
            self._user(role, more)
            self._tokens[role] = self.site.project.users.new_token(role)
        return self.stranger(Authorization=f"Bearer {self._tokens[role]}")

    def log_in(self, page, role="admin", *more):
        """Returns a list that collects the page's errors, dialogs and outside requests. Assert it empty."""
        self._user(role, more)
        self.site.project.users.change(role, password=PASSWORD)
        faults = []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(self.url) or faults.append(request.url))
        page.goto(self.url)
        page.get_by_label("Name").fill(role)
        page.get_by_label("Password").fill(PASSWORD)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return faults

    def _user(self, role, more):
        if self.site.project.users.find(role) is None:
            self.site.project.users.add(role, [role, *more])


@contextlib.contextmanager
def running_console(site):
    with contextlib.ExitStack() as stack:
        yield Console(site, stack)
