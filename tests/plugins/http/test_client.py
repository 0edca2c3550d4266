import base64
import contextlib
import gzip
import json
import socket
import ssl
import subprocess
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import StreamRequestHandler

import pycurl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_core import Arena, FatalError, Limits, TransientError
from arena_plugin_http import JsonClient, JsonResponse, _route


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("http", "https", "all", "no"):
        monkeypatch.delenv(f"{name}_proxy", raising=False)
        monkeypatch.delenv(f"{name.upper()}_PROXY", raising=False)


def response(status=200, body=b"", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return JsonResponse("http://guard.test/", status, headers, body)


def test_sends_json_under_the_base_url(serve):
    server = serve(lambda request: {"echo": request.json})
    client = JsonClient(f"{server.url}/v1/?version=2", Limits(), {"content-type": "text/json"})
    answer = client.request("POST", "/check", {"text": 'é"\n'}, {"q": "a b&c"})
    assert answer.json() == {"echo": {"text": 'é"\n'}}
    assert answer.url == f"{server.url}/v1/check"
    assert server.requests[0].path == "/v1/check?version=2&q=a%20b%26c"
    assert server.requests[0].headers.get_all("Content-Type") == ["text/json"]


def test_threads_get_their_own_answers_over_kept_connections(serve):
    server = serve(lambda request: [request.json, threading.current_thread().name])
    client = JsonClient(server.url, Limits(concurrency=4))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda number: client.post("", number).json(), range(100)))
    assert [number for number, _ in answers] == list(range(100))
    assert len({connection for _, connection in answers}) <= 4


@pytest.mark.parametrize(
    ("status", "error"),
    [(s, TransientError) for s in (408, 409, 429, 500, 503)]
    + [(s, FatalError) for s in (301, 307, 401, 403, 404)]
    + [(s, RuntimeError) for s in (400, 413, 422)],
)
def test_a_failing_status_is_neither_retried_nor_followed(serve, status, error):
    server = serve(lambda _: (status, b"no", {"Location": "/next", "Retry-After": "1"}))
    with pytest.raises(error, match=f"HTTP {status}"):
        JsonClient(server.url, Limits()).post("", {}).raise_for_status()
    assert len(server.requests) == 1


def test_the_server_can_overrule_the_status():
    with pytest.raises(RuntimeError):
        response(500, x_should_retry="false").raise_for_status()
    with pytest.raises(TransientError) as caught:
        response(400, x_should_retry="true", retry_after="2").raise_for_status()
    assert caught.value.wait == 2


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry_after_ms": "250", "retry_after": "9"}, 0.25),
        ({"retry_after_ms": "0", "retry_after": "1"}, 1),
        ({"retry_after": "1.5"}, 1.5),
        ({"retry_after": "Wed, 21 Oct 2015 07:28:00 GMT"}, None),
        ({"retry_after": "nan"}, None),
        ({}, None),
    ],
)
def test_wait(headers, wait):
    assert response(429, **headers).wait == wait


def test_wait_until_a_date():
    date = formatdate(time.time() + 3600, usegmt=True)
    assert response(429, retry_after=date).wait == pytest.approx(3600, abs=60)


@given(st.text(), st.text(), st.binary())
def test_odd_headers_give_a_usable_wait_and_text(after, charset, body):
    odd = response(429, body, retry_after=after, content_type=f"text/plain; charset={charset}")
    assert odd.wait is None or odd.wait > 0
    assert odd.excerpt


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_json_in_any_usual_encoding(encoding):
    body = '{"a": "é"}'.encode(encoding)
    assert response(body=body, content_type=f"x/json; charset={encoding}").json() == {"a": "é"}


def test_an_excerpt_never_ends_inside_a_key():
    assert "sk-" not in response(body=b"x " * 995 + b"sk-0123456789abcdef and more").excerpt


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
def test_a_huge_answer_is_refused_and_the_next_is_sound(serve, headers):
    huge = gzip.compress(b" " * 50_000) if headers else b" " * 50_000
    server = serve(lambda request: (200, huge, headers) if request.json else {"ok": 1})
    client = JsonClient(server.url, Limits(concurrency=1), max_bytes=1000)
    with pytest.raises(ValueError, match="limit of 1,000 bytes"):
        client.post("", True)
    assert client.post("", False).json() == {"ok": 1}


def test_a_cut_off_answer_is_transient(serve):
    server = serve(lambda _: (200, b"12", {"Content-Length": 5, "Connection": "close"}))
    with pytest.raises(TransientError, match="3 bytes missing"):
        JsonClient(server.url, Limits()).post("", {})


def test_a_refused_or_silent_server_is_transient():
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{port.getsockname()[1]}/?q=private"
        client = JsonClient(url, Limits(timeout=0.2))
        with pytest.raises(TransientError, match=r"\d/: Connection refused$"):
            client.post("", {})
        port.listen()
        with pytest.raises(TransientError, match="timed out"):
            client.post("", {})


def test_a_broken_key_is_not_repeated():
    with pytest.raises(FatalError, match="header X-Key") as caught:
        JsonClient("http://127.0.0.1", Limits(), {"X-Key": "abc\ndef"})
    assert "abc" not in str(caught.value)


def test_a_proxy_is_used_except_for_loopback(serve, monkeypatch):
    proxy, direct = serve(lambda _: "proxy"), serve(lambda _: "direct")
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//me:p%40ss@"))
    assert JsonClient(direct.url, Limits()).post("", {}).json() == "direct"
    client = JsonClient("http://guard.test/check", Limits())
    client.check_reachable()
    assert client.post("", {}).json() == "proxy"
    [request] = proxy.requests
    assert (request.path, request.headers["Host"]) == ("http://guard.test/check", "guard.test")
    assert base64.b64decode(request.headers["Proxy-Authorization"].split()[1]) == b"me:p@ss"


@pytest.mark.parametrize(
    ("host", "proxied"),
    [
        ("localhost", False),
        ("[::1]:80", False),
        ("a.inside.test:8000", False),
        ("app.Corp.example:8443", False),
        ("notcorp.example", True),
        ("192.0.2.7", False),
        ("198.51.100.7", True),
        ("outside.test", True),
    ],
)
def test_no_proxy(monkeypatch, host, proxied):
    monkeypatch.setenv("ALL_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", ".inside.test, 192.0.2.0/24,*.corp.example")
    assert bool(_route.proxy_for(_route.parsed(f"https://{host}/"))) is proxied


def test_https_to_a_plain_server_says_so(serve):
    with pytest.raises(FatalError, match="does not speak TLS"):
        JsonClient(serve(lambda _: {}).url.replace("http", "https"), Limits(timeout=5)).post("", {})


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """A server's TLS context, signed by the authority in the file `cert`."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key "
        "-out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:guard.test"
    )
    try:
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    except FileNotFoundError:
        pytest.skip("making a certificate needs the openssl command")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    return context


class SaysHost(BaseHTTPRequestHandler):
    """It answers in chunks, and then hangs up without having said that it would."""

    def do_GET(self):
        body = json.dumps([self.headers["Host"], self.headers["Proxy-Authorization"]]).encode()
        head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        self.wfile.write(head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))


def test_a_connection_that_the_server_closed_is_not_used_again(listen):
    host = listen(SaysHost)
    client = JsonClient(f"http://{host}", Limits())
    for _ in range(2):
        assert client.request("GET").json()[0] == host
        # The server takes one connection at a time, so by now it has closed the one above.
        JsonClient(f"http://{host}", Limits()).request("GET")


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_private_authority_is_trusted_only_when_named(
    certificate, listen, tmp_path, monkeypatch, variable
):
    host = listen(SaysHost, certificate)
    with pytest.raises(FatalError, match="not trusted"):
        JsonClient(f"https://{host}", Limits()).request("GET")
    monkeypatch.setenv(variable, str(tmp_path / "cert"))
    assert JsonClient(f"https://{host}", Limits()).request("GET").json()[0] == host


def test_https_tunnels_through_a_proxy(certificate, listen, tmp_path, monkeypatch):
    asked = []

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append((self.path, self.headers["Proxy-Authorization"]))
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with (
                contextlib.suppress(OSError),
                certificate.wrap_socket(self.request.dup(), True) as tls,
            ):
                SaysHost(tls, self.client_address, self.server)

    monkeypatch.setenv("HTTPS_PROXY", f"http://me:pw@{listen(Proxy)}")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert"))
    assert JsonClient("https://guard.test", Limits()).request("GET").json() == ["guard.test", None]
    assert asked == [("guard.test:443", "Basic bWU6cHc=")]
    with pytest.raises(FatalError, match=r"not trusted.*other.test"):
        JsonClient("https://other.test", Limits()).request("GET")


def test_a_proxy_that_turns_the_login_down_stops_the_run(listen, monkeypatch):
    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")

    monkeypatch.setenv("HTTPS_PROXY", f"http://{listen(Proxy)}")
    with pytest.raises(FatalError, match="credentials"):
        JsonClient("https://guard.test", Limits()).request("GET")


def test_a_connection_that_is_closed_as_the_request_sets_out_is_replaced(serve):
    def answer(request):
        if len(server.requests) in (2, 4, 5):
            raise ConnectionError
        return request.json

    server = serve(answer)
    client = JsonClient(server.url, Limits())
    assert [client.post("", number).json() for number in (1, 2)] == [1, 2]
    with pytest.raises(TransientError):  # The new connection fails too: that is for the engine.
        client.post("", 3)
    assert len(server.requests) == 5


@pytest.mark.parametrize("interim", [b"100 Continue", b"102 Processing", b"103 Early Hints"])
def test_an_interim_answer_is_skipped(listen, interim):
    class Hints(SaysHost):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.1 %s\r\nLink: </a>\r\n\r\n" % interim)
            super().do_GET()

    answer = JsonClient(f"http://{listen(Hints)}", Limits(timeout=5)).request("GET")
    assert (answer.status, dict(answer.headers)) == (200, {"transfer-encoding": "chunked"})


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


@pytest.mark.parametrize(
    ("name", "pack"),
    [("GZIP", gzip.compress), ("deflate", zlib.compress), ("deflate", raw_deflate)],
)
def test_a_packed_answer(serve, name, pack):
    server = serve(lambda _: (200, pack(b"[1]"), {"Content-Encoding": name}))
    assert JsonClient(server.url, Limits()).post("", {}).json() == [1]


def test_a_folder_of_authorities(certificate, listen, tmp_path, monkeypatch):
    command = ["openssl", "x509", "-hash", "-noout", "-in", tmp_path / "cert"]
    name = subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
    (tmp_path / f"{name}.0").write_bytes((tmp_path / "cert").read_bytes())
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path))
    host = listen(SaysHost, certificate)
    assert JsonClient(f"https://{host}", Limits()).request("GET").json()[0] == host


def test_the_public_roots_are_what_libcurl_loads(certificate, listen, monkeypatch):
    said, make = [], pycurl.Curl

    def verbose():
        curl = make()
        curl.setopt(pycurl.VERBOSE, True)
        curl.setopt(pycurl.DEBUGFUNCTION, lambda _, line: said.append(line.decode("latin-1")))
        return curl

    monkeypatch.setattr(pycurl, "Curl", verbose)
    with pytest.raises(FatalError, match="not trusted"):
        JsonClient(f"https://{listen(SaysHost, certificate)}", Limits()).request("GET")
    [file] = {line.partition("CAfile:")[2].strip() for line in said if "CAfile:" in line}
    roots = ssl.create_default_context(cafile=Path(file)).get_ca_certs()
    assert "ISRG Root X1" in str(roots) and "DigiCert Global Root G2" in str(roots)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_client_certificate(certificate, listen, tmp_path, monkeypatch, version):
    certificate.load_verify_locations(tmp_path / "cert")
    certificate.verify_mode, certificate.maximum_version = ssl.CERT_REQUIRED, version
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert"))
    options = {"url": f"https://{listen(SaysHost, certificate)}", "method": "GET"}
    options |= {"allowed_statuses": [200]}
    with pytest.raises((FatalError, TransientError)):
        Arena(options={"http": options}).defend("http", "hello")
    with pytest.raises(FatalError, match="client_key"):
        Arena(options={"http": options | {"client_cert": tmp_path / "cert"}}).defend("http", "hi")
    options |= {"client_cert": tmp_path / "cert", "client_key": tmp_path / "key"}
    assert not Arena(options={"http": options}).defend("http", "hello").blocked
    command = "openssl pkcs12 -export -in cert -inkey key -out client.p12 -passout pass:"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    del options["client_key"]
    options["client_cert"] = tmp_path / "client.p12"
    assert not Arena(options={"http": options}).defend("http", "hello").blocked


def test_moderation_trusts_the_same_authorities(certificate, listen, tmp_path, monkeypatch):
    class Moderates(SaysHost):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"results": [{"flagged": true}]}')
            self.request.unwrap()

    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert"))
    options = {"base_url": f"https://{listen(Moderates, certificate)}/v1", "api_key_env": ""}
    assert Arena(options={"openai_moderation": options}).defend("openai_moderation", "a").blocked


def test_a_socks_proxy(listen, monkeypatch):
    asked = []

    class Socks(StreamRequestHandler):
        def handle(self):
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\5\0")
            asked.append(self.rfile.read(self.rfile.read(5)[4] + 2))
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            SaysHost(self.request, self.client_address, self.server)

    monkeypatch.setenv("ALL_PROXY", f"socks5h://{listen(Socks)}")
    assert JsonClient("http://guard.test", Limits()).request("GET").json()[0] == "guard.test"
    assert asked == [b"guard.test\0\x50"]


def test_a_limit_with_no_hint_is_outlasted(serve):
    client = JsonClient(serve(lambda _: (429, {})).url, Limits())

    def wait(body):
        with pytest.raises(TransientError) as caught:
            client.post("", body).raise_for_status()
        return caught.value.wait

    waits = [wait("same") for _ in range(5)]
    assert sum(waits) > 60 and wait("other") == waits[0] < 5


def test_one_connection_serves_every_method(serve):
    server = serve(lambda _: {})
    client = JsonClient(server.url + "/a b/é", Limits(), {"X-Empty": ""})
    calls = [("POST", [1]), ("GET", None), ("PUT", None), ("GET", [2]), ("POST", "x" * 2_000_000)]
    for method, body in calls:
        client.request(method, "", body)
    assert [(each.method, each.json) for each in server.requests] == calls
    assert {(r.path, r.headers["X-Empty"]) for r in server.requests} == {("/a%20b/%C3%A9", "")}
