"""Who may use the server: the token, and the rules that keep other web sites out."""

from __future__ import annotations

import hmac
import ipaddress
from collections.abc import Mapping

from refiner.errors import BadSetup, RefinerError

_PROBES = ("/healthz", "/readyz")


class Unauthorized(RefinerError):
    """A request without the right token."""


class Forbidden(RefinerError):
    """A request that another web site made a browser send."""


def check_exposure(host: str, token: str | None) -> None:
    """Refuse to listen beyond this machine without a token."""
    if not token and not _is_loopback(host):
        raise BadSetup(f"serving on {host!r} reaches beyond this machine, so it needs a token: set REFINER_TOKEN")


def admit(path: str, headers: Mapping[str, str], token: str | None) -> None:
    """Raise unless the request may be served. Header names are in lower case."""
    if not token:
        _check_host(headers.get("host", "localhost"))
    if _is_public(path):
        return
    _check_site(headers)
    if token:
        _check_token(headers.get("authorization", ""), token)


def _is_public(path: str) -> bool:
    """The page's own files hold no data, and must load in order to ask for the token."""
    return path in ("/", "/openapi.json", *_PROBES) or path.startswith("/page/")


def _check_host(host: str) -> None:
    """A site can point its own name at 127.0.0.1 (DNS rebinding), but the browser still sends that name."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not _is_loopback(name):
        raise Forbidden("without a token only localhost is served; to use another host name, set REFINER_TOKEN")


def _check_site(headers: Mapping[str, str]) -> None:
    """Browsers say where a request comes from; curl and its kind say nothing, and pass."""
    if site := headers.get("sec-fetch-site"):
        foreign = site not in ("same-origin", "none")
    else:  # which browsers leave out on plain HTTP beyond loopback
        foreign = "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
    if foreign:
        raise Forbidden("requests from other web sites are refused")


def _check_token(authorization: str, token: str) -> None:
    scheme, _, given = authorization.partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), token.encode()):
        raise Unauthorized("this needs the service's token, in the header `Authorization: Bearer TOKEN`")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
