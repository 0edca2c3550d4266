"""libcurl's options for certificates, which differ with its TLS back end and with the system."""

import os
import re
import ssl
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Self

import pycurl

from arena_core import FatalError

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_OPENSSL_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_PKCS12 = (".p12", ".pfx")


class Platform(NamedTuple):
    system: str
    """As `sys.platform` names it."""
    back_ends: str
    """As libcurl lists them. Those in parentheses are built in, and not in use."""

    @classmethod
    def here(cls) -> Self:
        return cls(sys.platform, pycurl.version_info()[5] or "")

    @property
    def uses_schannel(self) -> bool:
        return "schannel" in re.sub(r"\(.*?\)", "", self.back_ends).lower()


def tls_options(
    platform: Platform, certificate: Path | None, key: Path | None
) -> dict[int, object]:
    return _trust(platform) | _identity(platform, certificate, key)


def certificate_advice(platform: Platform) -> str:
    if platform.uses_schannel:
        return (
            "set client_cert to a .p12 file with no password, and leave client_key out. To make "
            "one: openssl pkcs12 -export -in CERT.pem -inkey KEY.pem -out client.p12"
        )
    return "set client_cert and client_key to PEM files with no passphrase"


def _trust(platform: Platform) -> dict[int, object]:
    """The authorities that the user names, or else the system's own."""
    file, folder = _named_authorities()
    flags = 0
    if platform.uses_schannel:
        # Schannel reads Windows' store by itself. It fails on any CAPATH, even an empty one.
        if folder and not file:
            raise FatalError(
                f"Windows cannot read a folder of certificates, such as {folder}. "
                "Set REQUESTS_CA_BUNDLE to one file that holds them."
            )
        # A private authority seldom publishes the list of revocations that Schannel asks for.
        folder, flags = None, pycurl.SSLOPT_REVOKE_BEST_EFFORT
    elif not (file or folder):
        file, folder = _pythons_authorities()
        flags = pycurl.SSLOPT_NATIVE_CA if platform.system in ("win32", "darwin") else 0
    options: dict[int, object] = {}
    if file or folder:  # With only a folder, None clears the path that libcurl was built with.
        options |= dict.fromkeys((pycurl.CAINFO, pycurl.PROXY_CAINFO), file and os.fsencode(file))
    if folder:
        options |= dict.fromkeys((pycurl.CAPATH, pycurl.PROXY_CAPATH), os.fsencode(folder))
    if flags:
        options |= dict.fromkeys((pycurl.SSL_OPTIONS, pycurl.PROXY_SSL_OPTIONS), flags)
    return options


def _named_authorities() -> tuple[str | None, str | None]:
    """The file and the folder that the environment names."""
    for variable in _BUNDLE_VARIABLES:
        if path := os.environ.get(variable):
            if not Path(path).exists():
                raise FatalError(f"{variable} names {path}, which is missing. Correct or unset it.")
            return (None, path) if Path(path).is_dir() else (path, None)
    # As in OpenSSL, each of these replaces only its own default, and one that is missing is unused.
    file, folder = (os.environ.get(variable, "") for variable in _OPENSSL_VARIABLES)
    is_named = (file and Path(file).is_file()) or (folder and Path(folder).is_dir())
    system = ssl.get_default_verify_paths()
    return (system.cafile, system.capath) if is_named else (None, None)


def _pythons_authorities() -> tuple[str | None, str | None]:
    """The libcurl in a wheel knows only where they were on the machine that built it."""
    system = ssl.get_default_verify_paths()
    # Python for macOS comes with no certificates, but most environments have certifi's.
    if not system.cafile and (spec := find_spec("certifi")) and spec.origin:
        return str(Path(spec.origin).with_name("cacert.pem")), system.capath
    return system.cafile, system.capath


def _identity(platform: Platform, certificate: Path | None, key: Path | None) -> dict[int, object]:
    options: dict[int, object] = {}
    for option, path in ((pycurl.SSLCERT, certificate), (pycurl.SSLKEY, key)):
        if path:
            if not Path(path).is_file():
                raise FatalError(f"there is no file {path}. Correct client_cert or client_key.")
            # With no passphrase given, OpenSSL would ask for one on the terminal.
            options |= {option: os.fsencode(path), pycurl.KEYPASSWD: ""}
    if certificate and Path(certificate).suffix.lower() in _PKCS12:
        options[pycurl.SSLCERTTYPE] = "P12"
    elif certificate and platform.uses_schannel:
        raise FatalError(
            f"Windows cannot use {certificate} as a client certificate. "
            f"Instead, {certificate_advice(platform)}"
        )
    return options
