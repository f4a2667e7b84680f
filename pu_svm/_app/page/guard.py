"""Who may talk to the page: only the holder of its address, and only from the page itself."""

import secrets

from flask import Flask, Response, request

MOST_REQUEST_BYTES = 2**17  # The longest note fits in this, in any script.

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a form's Origin would be null
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, host: str, token: str) -> None:
    """Require the token in every address. A cookie would also be sent to other local ports."""
    host = host.removesuffix(":80")  # as browsers leave it out
    app.config["MAX_CONTENT_LENGTH"] = MOST_REQUEST_BYTES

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
