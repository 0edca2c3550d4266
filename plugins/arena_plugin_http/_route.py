"""The way to a server: its checked URL, the proxy in between, and the certificates to trust."""

import ipaddress
import os
import ssl
from pathlib import Path

import urllib3
from urllib3.util import Url

from arena_core import FatalError

# OpenSSL reads SSL_CERT_FILE and SSL_CERT_DIR by itself.
_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def parsed(url: str, what: str = "the URL") -> Url:
    """A faulty URL is not repeated in the error, as it may hold a password."""
    try:
        parts = urllib3.util.parse_url(url.strip())
    except ValueError:
        parts = Url()
    if parts.scheme not in ("http", "https") or not parts.host:
        raise FatalError(f"{what} must look like http://HOST:PORT/PATH or https://HOST/PATH.")
    return parts


def proxy_for(url: Url) -> Url | None:
    """The proxy that the environment gives for this URL. Loopback never has one."""
    host = str(url.host).strip("[]").rstrip(".")
    address = _address(host)
    if host.split(".")[-1] == "localhost" or (
        address and (address.is_loopback or address.is_unspecified)
    ):
        return None
    import urllib.request

    proxies = urllib.request.getproxies()
    proxy = proxies.get(str(url.scheme)) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(str(url.netloc)):
        return None
    if address and any(_within(address, entry) for entry in proxies.get("no", "").split(",")):
        return None
    return parsed(proxy if "://" in proxy else f"http://{proxy}", "the proxy in the environment")


def trusted() -> ssl.SSLContext:
    variable = next((name for name in _BUNDLE_VARIABLES if os.environ.get(name)), None)
    if not variable:
        context = ssl.create_default_context()
        if not context.cert_store_stats()["x509_ca"]:
            _add_certifi(context)
        return context
    path = Path(os.environ[variable])
    try:
        if path.is_dir():
            return ssl.create_default_context(capath=path)
        return ssl.create_default_context(cafile=path)
    except OSError:
        raise FatalError(
            f"{variable} names {path}, which holds no certificates. Correct it or unset it."
        ) from None


def _add_certifi(context: ssl.SSLContext) -> None:
    """Python for macOS comes with no certificates, but most environments have certifi's."""
    from importlib.util import find_spec

    if (spec := find_spec("certifi")) and spec.origin:
        context.load_verify_locations(Path(spec.origin).with_name("cacert.pem"))


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _within(address: ipaddress.IPv4Address | ipaddress.IPv6Address, network: str) -> bool:
    try:
        return address in ipaddress.ip_network(network.strip(), strict=False)
    except ValueError:
        return False
