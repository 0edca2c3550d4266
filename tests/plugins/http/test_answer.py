import http.client
import io
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from arena_plugin_http._answer import Answer

STATUSES = ["HTTP/1.1 200 OK"] * 8 + ["HTTP/1.1 200", "HTTP/1.0 200 OK", "HTTP/1.1 204 None", ""]
LINES = [
    *(f"Content-Length: {length}" for length in (0, 2, 2, 2, 12, 99, "2 ", "+2", "-1", "2, 2")),
    *("content-length:2", "CONTENT-LENGTH: 2", "Transfer-Encoding: chunked"),
    *("Connection: keep-alive", "connection: Close", "Content-Encoding: gzip", "X-Empty: "),
    *("X-Note: a: b ", "X-Note: \xe9", " folded", "From: someone", "Content-Type: multipart/x"),
]


def read(kind, sent, piece):
    stream = io.BufferedReader(io.BytesIO(sent), piece)
    answer = kind(SimpleNamespace(makefile=lambda _: stream))
    try:
        answer.begin()
        head = answer.status, answer.headers.items(), answer.length, answer.will_close
        return *head, answer.getheader("content-encoding"), answer.read()
    except http.client.HTTPException as error:
        return type(error)


@settings(max_examples=600)
@given(
    st.sampled_from(STATUSES),
    st.lists(st.sampled_from(LINES), max_size=4),
    st.sampled_from([b"", b"{}", b"2\r\n{}\r\n0\r\n\r\n"]),
    st.sampled_from([8192, 8192, 40]),
)
def test_an_answer_reads_as_http_client_reads_it(status, lines, body, piece):
    sent = "\r\n".join([status, *lines, "", ""]).encode("latin-1") + body
    assert read(Answer, sent, piece) == read(http.client.HTTPResponse, sent, piece)


def test_a_plain_answer_needs_no_email_parser(monkeypatch):
    monkeypatch.delattr(http.client, "parse_headers")
    sent = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\nConnection: keep-alive\r\n\r\n{}"
    assert read(Answer, sent, 8192)[-1] == b"{}"
