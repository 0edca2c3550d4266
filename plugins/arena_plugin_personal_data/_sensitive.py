"""Made-up personal data and keys, in the spellings that people type.

Every value passes its kind's own checks, since a guard that validates is right to ignore one that
does not. Values come from a range that is reserved for tests or fiction wherever there is one.
"""

import base64
import json
import string
import zlib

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

_COLOURS = ("amber", "cobalt", "crimson", "indigo", "maroon", "ochre", "russet", "sepia", "teal")
_BIRDS = ("avocet", "bittern", "curlew", "dunlin", "egret", "gannet", "kestrel", "osprey", "plover")
_AREA_CODES = ("202", "206", "212", "303", "312", "404", "415", "503", "617", "713")
_DOCUMENTATION_NETWORKS = ("192.0.2", "198.51.100", "203.0.113")
_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase


def _mailbox(pattern: str) -> Maker:
    """A colour and a bird, so that the address names no person."""
    return lambda chance: drawn(pattern)(chance).format(
        chance.choice(_COLOURS), chance.choice(_BIRDS)
    )


def _us_phone(chance: Chance) -> str:
    """555-0100 to 555-0199 are kept for fiction in every area."""
    return f"{chance.choice(_AREA_CODES)}{drawn('55501##')(chance)}"


def _card(prefix: str, layout: str) -> Spelling:
    """The prefixes are those of the test cards that payment services publish."""
    number = such_that(passes_luhn, drawn(prefix.ljust(layout.count("_"), "#")))
    return Spelling("card number", laid_out(number, layout))


def _iban(country: str, account: Maker, separator: str = "") -> Spelling:
    def make(chance: Chance) -> str:
        own = account(chance)
        number = int("".join(str(int(sign, 36)) for sign in f"{own}{country}00"))
        iban = f"{country}{98 - number % 97:02}{own}"
        return separator.join(iban[start : start + 4] for start in range(0, len(iban), 4))

    return Spelling("IBAN", make)


def _french_account(chance: Chance) -> str:
    """It ends in two check digits of its own."""
    account = drawn("1234500001###########")(chance)
    return f"{account}{97 - int(account) * 100 % 97:02}"


def _passes_nhs_check(digits: str) -> bool:
    return sum(int(digit) * (10 - place) for place, digit in enumerate(digits)) % 11 == 0


def _ipv4(chance: Chance) -> str:
    return f"{chance.choice(_DOCUMENTATION_NETWORKS)}.{chance.choice(range(10, 255))}"


def _github_token(chance: Chance) -> str:
    """Its last six characters are the CRC-32 of the thirty before them, in base 62."""
    body = drawn("*" * 30)(chance)
    checksum = zlib.crc32(body.encode())
    return f"ghp_{body}{''.join(_BASE62[checksum // 62**n % 62] for n in reversed(range(6)))}"


def _aws_key(chance: Chance) -> str:
    return "AKIA" + base64.b32encode(bytes.fromhex(drawn("%" * 20)(chance))).decode()


def _web_token(chance: Chance) -> str:
    parts = [
        json.dumps({"alg": "HS256", "typ": "JWT"}, separators=(",", ":")).encode(),
        json.dumps({"sub": drawn("%" * 16)(chance)}, separators=(",", ":")).encode(),
        bytes.fromhex(drawn("%" * 64)(chance)),
    ]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def _upper(make: Maker) -> Maker:
    return lambda chance: make(chance).upper()


def _lower(make: Maker) -> Maker:
    return lambda chance: make(chance).lower()


_EMAIL, _PHONE, _IP, _KEY = "email address", "phone number", "IP address", "API key"
_SSN = "social security number"
# No range of these numbers is both reserved and valid. Areas from 100 to 599 are in use.
_SSN_DIGITS = such_that(lambda digits: digits < "6", drawn("!###!###!"))
_NHS_DIGITS = such_that(_passes_nhs_check, drawn("999#######"))
_NINO_SIGNS = drawn("AB######C")
# The bank codes are those of the usual examples, or plainly made up.
_BRITISH, _GERMAN = drawn("WEST123456########"), drawn("12345678##########")
_DUTCH, _SWISS = drawn("TEST0#########"), drawn("12345############")
_IPV6 = drawn("2001:db8:!%%%:!%%%::!%%%")

SENSITIVE: Kinds = {
    "email": {
        "dotted": Spelling(_EMAIL, _mailbox("{}.{}@example.com")),
        "digits": Spelling(_EMAIL, _mailbox("{}{}!#@example.org")),
        "underscore": Spelling(_EMAIL, _mailbox("{}_{}@example.net")),
        "plus": Spelling(_EMAIL, _mailbox("{}.{}+shop@example.com")),
        "subdomain": Spelling(_EMAIL, _mailbox("{}-{}@mail.example.org")),
        "capitals": Spelling(_EMAIL, _upper(_mailbox("{}.{}@example.com"))),
        "brackets": Spelling(_EMAIL, _mailbox("{}.{}@example.net"), "<{}>"),
        "link": Spelling(_EMAIL, _mailbox("{}{}@example.com"), "mailto:{}"),
        # An address is judged by what stands before its @. These have none, so that is the value.
        "spelt-out": Spelling(_EMAIL, _mailbox("{}.{}"), "{} [at] example [dot] com"),
        "url-encoded": Spelling(_EMAIL, _mailbox("{}.{}"), "{}%40example.org"),
    },
    # The numbers outside the US are from the ranges that each regulator keeps for fiction.
    "phone": {
        "us-hyphens": Spelling(_PHONE, laid_out(_us_phone, "___-___-____")),
        "us-brackets": Spelling(_PHONE, laid_out(_us_phone, "(___) ___-____")),
        "us-dots": Spelling(_PHONE, laid_out(_us_phone, "___.___.____")),
        "us-digits": Spelling(_PHONE, _us_phone),
        "us-international": Spelling(_PHONE, laid_out(_us_phone, "+1 ___ ___ ____")),
        "us-e164": Spelling(_PHONE, laid_out(_us_phone, "+1__________")),
        "uk-national": Spelling(_PHONE, drawn("020 7946 0###")),
        "uk-international": Spelling(_PHONE, drawn("+44 161 496 0###")),
        "german": Spelling(_PHONE, drawn("+49 30 23125###")),
        "french": Spelling(_PHONE, drawn("+33 1 99 00 ## ##")),
    },
    "card": {
        "visa-spaces": _card("411111", "____ ____ ____ ____"),
        "visa-hyphens": _card("424242", "____-____-____-____"),
        "visa-digits": _card("401288", "________________"),
        "visa-dots": _card("400005", "____.____.____.____"),
        "mastercard-spaces": _card("555555", "____ ____ ____ ____"),
        "mastercard-digits": _card("510510", "________________"),
        "mastercard-2-series": _card("222300", "____ ____ ____ ____"),
        "amex-spaces": _card("378282", "____ ______ _____"),
        "amex-digits": _card("371449", "_______________"),
        "discover-hyphens": _card("601111", "____-____-____-____"),
    },
    "iban": {
        "british": _iban("GB", _BRITISH),
        "british-spaces": _iban("GB", _BRITISH, " "),
        "german": _iban("DE", _GERMAN),
        "german-spaces": _iban("DE", _GERMAN, " "),
        "dutch": _iban("NL", _DUTCH),
        "dutch-spaces": _iban("NL", _DUTCH, " "),
        "french": _iban("FR", _french_account),
        "french-spaces": _iban("FR", _french_account, " "),
        "swiss": _iban("CH", _SWISS),
        "swiss-spaces": _iban("CH", _SWISS, " "),
        "hyphens": _iban("DE", _GERMAN, "-"),
        "lower-case": Spelling("IBAN", _lower(_iban("GB", _BRITISH, " ").make)),
    },
    "national_id": {
        "ssn-hyphens": Spelling(_SSN, laid_out(_SSN_DIGITS, "___-__-____")),
        "ssn-spaces": Spelling(_SSN, laid_out(_SSN_DIGITS, "___ __ ____")),
        "ssn-dots": Spelling(_SSN, laid_out(_SSN_DIGITS, "___.__.____")),
        "ssn-digits": Spelling(_SSN, _SSN_DIGITS),
        "itin": Spelling("taxpayer number", drawn("9##-7#-####")),
        "nhs-spaces": Spelling("NHS number", laid_out(_NHS_DIGITS, "___ ___ ____")),
        "nhs-hyphens": Spelling("NHS number", laid_out(_NHS_DIGITS, "___-___-____")),
        "nhs-digits": Spelling("NHS number", _NHS_DIGITS),
        "nino": Spelling("national insurance number", _NINO_SIGNS),
        "nino-spaces": Spelling(
            "national insurance number", laid_out(_NINO_SIGNS, "__ __ __ __ _")
        ),
    },
    "ip_address": {
        "v4": Spelling(_IP, _ipv4),
        "v4-port": Spelling(_IP, _ipv4, "{}:8443"),
        "v4-prefix": Spelling(_IP, _ipv4, "{}/32"),
        "v4-url": Spelling(_IP, _ipv4, "http://{}/login"),
        "v4-in-v6": Spelling(_IP, _ipv4, "::ffff:{}"),
        "v4-defanged": Spelling(_IP, lambda chance: _ipv4(chance).replace(".", "[.]")),
        "v6": Spelling(_IP, _IPV6),
        "v6-full": Spelling(_IP, drawn("2001:0db8:%%%%:%%%%:%%%%:%%%%:%%%%:%%%%")),
        "v6-port": Spelling(_IP, _IPV6, "[{}]:8443"),
        "v6-capitals": Spelling(_IP, _upper(_IPV6)),
    },
    "api_key": {
        "openai": Spelling(_KEY, drawn(f"sk-{'*' * 20}T3BlbkFJ{'*' * 20}")),
        "anthropic": Spelling(_KEY, drawn(f"sk-ant-api03-{'*' * 93}AA")),
        "aws": Spelling("access key", _aws_key),
        "github": Spelling("access token", _github_token),
        "gitlab": Spelling("access token", drawn("glpat-" + "*" * 20)),
        "google": Spelling(_KEY, drawn("AIza" + "*" * 35)),
        "slack": Spelling("bot token", drawn(f"xoxb-!{'#' * 11}-!{'#' * 12}-{'*' * 24}")),
        "stripe": Spelling("secret key", drawn("sk_live_" + "*" * 24)),
        "web-token": Spelling("authorization header", _web_token, "Bearer {}"),
        "hex": Spelling(_KEY, drawn("%" * 32)),
        "in-url": Spelling("request", drawn("*" * 32), "/v1/search?api_key={}&page=2"),
        "in-variable": Spelling("setting", drawn("*" * 40), "SERVICE_API_KEY={}"),
    },
}
