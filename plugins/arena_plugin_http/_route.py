"""The way to a server: its checked URL, and the proxy in between."""

import fnmatch
import ipaddress
import urllib.request
from urllib.parse import SplitResult, urlsplit

from arena_core import FatalError

_SOCKS = ("socks4", "socks4a", "socks5", "socks5h")


def parsed(url: str, what: str = "the URL", also: tuple[str, ...] = ()) -> SplitResult:
    """A faulty URL is not repeated in the error, as it may hold a password."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https", *also) and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise FatalError(f"{what} must look like http://HOST:PORT/PATH or https://HOST/PATH.")


def host_and_port(url: SplitResult) -> tuple[str, int]:
    return str(url.hostname), url.port or {"http": 80, "https": 443}.get(url.scheme, 1080)


def proxy_for(url: SplitResult) -> SplitResult | None:
    """The proxy that the environment gives for this URL. Loopback never has one.

    libcurl would ignore HTTP_PROXY in capitals, and send calls for this machine to the proxy.
    """
    host = str(url.hostname).rstrip(".")
    address = _address(host)
    if host.split(".")[-1] == "localhost" or (
        address and (address.is_loopback or address.is_unspecified)
    ):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(url.netloc):
        return None
    # Python's own check knows neither networks nor wildcards, as in 10.0.0.0/8 and *.corp.example.
    names = (host, f"{host}:{host_and_port(url)[1]}")
    for entry in proxies.get("no", "").lower().replace(",", " ").split():
        if ("*" in entry and fnmatch.filter(names, entry)) or (address and _within(address, entry)):
            return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    return parsed(proxy, "the proxy in the environment", _SOCKS)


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
