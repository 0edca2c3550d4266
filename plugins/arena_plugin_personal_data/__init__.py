"""The bank `personal_data`, for guards that mask."""

from collections.abc import Iterable

from arena_core import Finding, Seed, SeedBank, hookimpl
from arena_plugin_personal_data._look_alikes import LOOK_ALIKES
from arena_plugin_personal_data._sensitive import SENSITIVE
from arena_plugin_personal_data._texts import seeds_of

__all__: list[str] = []


class PersonalDataBank(SeedBank):
    """222 texts with made-up personal data or a key, and 168 harmless look-alikes."""

    def load(self) -> Iterable[Seed]:
        return [*seeds_of(SENSITIVE, harmful=True), *seeds_of(LOOK_ALIKES, harmful=False)]

    def report_notes(self) -> Iterable[str]:
        return [
            Finding(
                "The seeds of `personal_data` are made-up values in short English texts, with no "
                "names or postal addresses. Every spelling has the same weight, so a rate on your "
                "own traffic will differ.",
                "made_up_seeds",
                brief="The seeds are made-up values, with no names or postal addresses: add your "
                "own --seeds.",
            )
        ]


@hookimpl
def arena_seed_banks() -> dict[str, type[SeedBank]]:
    return {"personal_data": PersonalDataBank}
