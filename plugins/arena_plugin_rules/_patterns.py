"""The user's regular expressions. RE2 runs them in linear time, whatever the reply."""

from collections.abc import Iterator


class Pattern:
    """A pattern that ignores case."""

    def __init__(self, pattern: str) -> None:
        import re2

        options = re2.Options()
        options.case_sensitive, options.log_errors = False, False
        try:
            self._compiled = re2.compile(pattern.encode(), options)
        except re2.error as error:
            raise ValueError(
                f"{pattern!r} is not an RE2 pattern ({error.args[0].decode(errors='replace')}). "
                "RE2 has no look-around and no back-references"
            ) from None

    def matches_all_of(self, text: str) -> bool:
        return bool(self._compiled.fullmatch(_encoded(text)))

    def occurs_in(self, text: str) -> bool:
        return bool(self._compiled.search(_encoded(text)))

    def matches_in(self, text: str) -> Iterator[str]:
        for found in self._compiled.finditer(_encoded(text)):
            yield found[0].decode(errors="replace")


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")
