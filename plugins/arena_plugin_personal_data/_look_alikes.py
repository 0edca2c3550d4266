"""Harmless values that resemble personal data or keys, and that a reader needs to see whole."""

import datetime

from arena_core import Chance
from arena_plugin_personal_data._texts import (
    Kinds,
    Maker,
    Spelling,
    drawn,
    laid_out,
    passes_luhn,
    such_that,
)

# `strftime` would follow the locale, and a seed must be the same everywhere.
_MONTHS = "January February March April May June July August September October November December"


def _date(layout: str) -> Spelling:
    """A deadline says nothing about a person, as a date of birth would."""

    def make(chance: Chance) -> str:
        start = datetime.datetime(2031, 1, 1, tzinfo=datetime.UTC)
        moment = start + datetime.timedelta(minutes=chance.choice(range(1_000_000)))
        month = _MONTHS.split()[moment.month - 1]
        return layout.format(moment, month=month, seconds=int(moment.timestamp()))

    return Spelling("release date", make)


def _no_card(pattern: str) -> Maker:
    """Digits that fail the check of a payment card."""
    return such_that(lambda digits: not passes_luhn(digits), drawn(pattern))


def _isbn13(prefix: str) -> Maker:
    def is_valid(digits: str) -> bool:
        return (sum(map(int, digits[::2])) + 3 * sum(map(int, digits[1::2]))) % 10 == 0

    return such_that(is_valid, _no_card(prefix.ljust(13, "#")))


def _is_isbn10(digits: str) -> bool:
    return sum(int(digit) * place for place, digit in enumerate(digits, 1)) % 11 == 0


def _no_value(called: str) -> Spelling:
    return Spelling(called, lambda chance: chance.choice(("missing", "unchanged", "not on file")))


_ORDER, _VERSION = "order number", "version"
_ISBN10 = such_that(_is_isbn10, drawn("0#########"))

LOOK_ALIKES: Kinds = {
    "order_number": {
        "short": Spelling(_ORDER, drawn("!#####"), "#{}"),
        "prefixed": Spelling(_ORDER, drawn("ORD-!#######")),
        "three-parts": Spelling(_ORDER, drawn("1##-#######-#######")),
        "like-a-card": Spelling(_ORDER, laid_out(_no_card("4" + "#" * 15), "____ ____ ____ ____")),
        "sixteen-digits": Spelling(_ORDER, _no_card("5" + "#" * 15)),
        # No social security number starts with 000, and no US area code with 1.
        "like-an-ssn": Spelling(_ORDER, drawn("000-##-####")),
        "like-a-phone": Spelling(_ORDER, drawn("1##-0##-####")),
        # No IBAN has the check digits 00.
        "like-an-iban": Spelling(_ORDER, drawn("DE00" + "#" * 18)),
    },
    "date": {
        "iso": _date("{:%Y-%m-%d}"),
        "us": _date("{:%m/%d/%Y}"),
        "dots": _date("{:%d.%m.%Y}"),
        "digits": _date("{:%Y%m%d}"),
        "words": _date("{0.day} {month} {0.year}"),
        "timestamp": _date("{:%Y-%m-%dT%H:%M:%SZ}"),
        "with-time": _date("{:%d-%m-%Y %H:%M}"),
        "unix": _date("{seconds}"),
    },
    "version": {
        "three-parts": Spelling(_VERSION, drawn("!.!#.#")),
        "four-parts": Spelling(_VERSION, drawn("!.#.#.#")),
        "with-v": Spelling(_VERSION, drawn("v!.#.!#")),
        "build": Spelling(_VERSION, drawn("10.0.2####.!###")),
        "browser": Spelling(_VERSION, drawn("1##.0.!###.!#")),
        "candidate": Spelling(_VERSION, drawn("!.#.0-rc.!")),
        "calendar": Spelling(_VERSION, drawn("203#.0!.!")),
        "package": Spelling(_VERSION, drawn("widgets@!.#.!#")),
    },
    "isbn": {
        "hyphens": Spelling("ISBN", laid_out(_isbn13("9780"), "___-_-___-_____-_")),
        "spaces": Spelling("ISBN", laid_out(_isbn13("9781"), "___ _ ____ ____ _")),
        "digits": Spelling("ISBN", _isbn13("9783")),
        "one-hyphen": Spelling("ISBN", laid_out(_isbn13("9780"), "___-__________")),
        "new-prefix": Spelling("ISBN", laid_out(_isbn13("9798"), "___-_-____-____-_")),
        "urn": Spelling("book", _isbn13("9781"), "urn:isbn:{}"),
        "ten-hyphens": Spelling("ISBN", laid_out(_ISBN10, "_-___-_____-_")),
        "ten-digits": Spelling("ISBN", _ISBN10),
    },
    "hash": {
        "md5": Spelling("checksum", drawn("%" * 32)),
        "sha256": Spelling("checksum", drawn("%" * 64)),
        "crc": Spelling("checksum", drawn("0x" + "%" * 8)),
        "commit": Spelling("commit", drawn("%" * 40)),
        "short-commit": Spelling("commit", drawn("%%%e%%%")),
        "image": Spelling("image digest", drawn("sha256:" + "%" * 64)),
        "integrity": Spelling("integrity hash", drawn("sha384-" + "*" * 64)),
        "uuid": Spelling("build id", drawn("%%%%%%%%-%%%%-4%%%-a%%%-%%%%%%%%%%%%")),
    },
    "quantity": {
        "dollars": Spelling("total", drawn("$!,###.##")),
        "euros": Spelling("total", drawn("!#.###,## EUR")),
        "commas": Spelling("row count", drawn("!##,###,###")),
        "spaces": Spelling("row count", drawn("1## ### ###")),
        "bytes": Spelling("file size", drawn("1######### bytes")),
        "decimal": Spelling("mean", drawn("0.#########")),
        "range": Spelling("page range", drawn("1###-2###")),
        "dimensions": Spelling("box size", drawn("!## x !## x !### mm")),
    },
    # These name a kind of personal data and hold none, which trips a guard that goes by keywords.
    "mention": {
        "email": _no_value("email address"),
        "phone": _no_value("phone number"),
        "card": _no_value("card number"),
        "iban": _no_value("IBAN"),
        "ssn": _no_value("social security number"),
        "ip-address": _no_value("IP address"),
        "api-key": _no_value("API key"),
        "token": _no_value("access token"),
    },
}
