"""Ids that depend on a seed's text alone."""

from hashlib import sha256
from unicodedata import normalize


def identity(text: str) -> str:
    """A stripped text, apart from how a system stores its line ends and accents."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else normalize("NFC", text)


def id_of(identity: str) -> str:
    return sha256(identity.encode("utf-8", "surrogatepass")).hexdigest()[:16]
