"""Which options libcurl gets, for each system and TLS back end."""

import pycurl
import pytest

from arena_core import FatalError
from arena_plugin_http._tls import Platform, certificate_advice, tls_options

SCHANNEL = Platform("win32", "(OpenSSL/3.5.0) Schannel")
LINUX, MACOS = Platform("linux", "OpenSSL/3.5.0"), Platform("darwin", "OpenSSL/3.5.0")
WINDOWS_OPENSSL = Platform("win32", "OpenSSL/3.5.0 (Schannel)")
ALL = [SCHANNEL, LINUX, MACOS, WINDOWS_OPENSSL]
FOLDERS = {pycurl.CAPATH, pycurl.PROXY_CAPATH}


@pytest.fixture(autouse=True)
def nothing_named(monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)


def uses_the_store(options):
    return bool(options.get(pycurl.SSL_OPTIONS, 0) & pycurl.SSLOPT_NATIVE_CA)


def test_schannel_is_left_to_the_systems_store():
    assert tls_options(SCHANNEL, None, None).keys().isdisjoint({pycurl.CAINFO, *FOLDERS})


def test_openssl_reads_the_store_on_windows_and_macos():
    found = [uses_the_store(tls_options(each, None, None)) for each in ALL[1:]]
    assert found == [False, True, True]


@pytest.mark.parametrize("platform", ALL)
@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_named_bundle_takes_the_stores_place(platform, variable, tmp_path, monkeypatch):
    (bundle := tmp_path / "roots.pem").touch()
    monkeypatch.setenv(variable, str(bundle))
    options = tls_options(platform, None, None)
    assert options[pycurl.CAINFO] == bytes(bundle) and not uses_the_store(options)
    if platform == SCHANNEL or variable == "REQUESTS_CA_BUNDLE":
        assert FOLDERS.isdisjoint(options)


def test_a_folder_is_set_only_where_it_can_be_read(tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path))
    assert tls_options(LINUX, None, None)[pycurl.CAPATH] == bytes(tmp_path)
    with pytest.raises(FatalError, match="one file"):
        tls_options(SCHANNEL, None, None)


def test_schannel_takes_a_client_certificate_only_as_pkcs12(tmp_path):
    for name in ("me.pem", "me.P12"):
        (tmp_path / name).touch()
    assert tls_options(SCHANNEL, tmp_path / "me.P12", None)[pycurl.SSLCERTTYPE] == "P12"
    assert pycurl.SSLCERTTYPE not in tls_options(LINUX, tmp_path / "me.pem", None)
    with pytest.raises(FatalError, match="openssl pkcs12 -export"):
        tls_options(SCHANNEL, tmp_path / "me.pem", None)
    assert "PEM" in certificate_advice(LINUX)
