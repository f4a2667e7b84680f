"""The server of the page, which listens on this computer alone."""

import logging
import os
import secrets
import socket

from waitress.server import create_server

from pu_svm._app.page.app import create_app
from pu_svm._app.page.guard import MOST_REQUEST_BYTES
from pu_svm._app.page.reviewer_view import ReviewerView

_LOOPBACK = "127.0.0.1"


class Server:
    """It takes its port when it is made, and answers once it runs. Port 0 means any free port."""

    def __init__(self, view: ReviewerView, port: int) -> None:
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise ConnectionError(
                f"cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another"
                " with --port, or leave that out for any free one"
            ) from None
        self.port = listener.getsockname()[1]
        host, token = f"{_LOOPBACK}:{self.port}", secrets.token_urlsafe(24)
        self.address = f"http://{host}/?token={token}"
        # Waitress reads a whole request before the app sees it, so it needs the limit too.
        self._server = create_server(
            create_app(view, host, token),
            sockets=[listener],
            max_request_body_size=MOST_REQUEST_BYTES,
            max_request_header_size=MOST_REQUEST_BYTES,
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # waiting a turn is no fault

    def run(self) -> None:
        """Returns on Ctrl-C, once the requests in hand are done."""
        try:
            self._server.run()
        finally:
            self._server.close()
