"""The server of the page. It listens on this computer alone, for the holder of its address."""

import logging
import os
import secrets
import socket

from flask import Flask, Response, request
from waitress.server import create_server

from pu_svm._app.page.reviewer_view import ReviewerView
from pu_svm._app.page.routes import page

_LOOPBACK = "127.0.0.1"
_MOST_REQUEST_BYTES = 2**17  # The longest note fits in this, in any script.

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With no-referrer, a form's Origin would be null.
    "X-Content-Type-Options": "nosniff",
}


def create_app(view: ReviewerView, host: str, token: str) -> Flask:
    """The page, which answers only requests from itself that have the token in their address.

    A cookie would not do, as it would also be sent to other local ports.
    """
    host = host.removesuffix(":80")  # Browsers leave this port out.
    app = Flask(__name__)
    app.extensions["view"] = view
    app.config["MAX_CONTENT_LENGTH"] = _MOST_REQUEST_BYTES

    @app.url_defaults
    def add_token(_: str, values: dict[str, object]) -> None:
        values["token"] = token

    @app.before_request
    def refuse_strangers() -> Response | None:
        if request.headers.get("Host") != host:
            cause = f"This page answers only as {host}."
        elif request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            cause = "This page answers no other site."
        elif not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            cause = "Open the address that pu-svm review serve printed; it is new at each start."
        else:
            return None
        return Response(cause, 403, mimetype="text/plain")

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    app.register_blueprint(page)
    return app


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
        host = f"{_LOOPBACK}:{self.port}"
        token = secrets.token_urlsafe(nbytes=24)
        self.address = f"http://{host}/?token={token}"
        # Waitress reads a whole request before the app sees it, so it needs the limit too.
        self._server = create_server(
            create_app(view, host, token),
            sockets=[listener],
            max_request_body_size=_MOST_REQUEST_BYTES,
            max_request_header_size=_MOST_REQUEST_BYTES,
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Waiting is no fault.

    def run(self) -> None:
        """Returns on Ctrl-C, once the requests in hand are done."""
        try:
            self._server.run()
        finally:
            self._server.close()
