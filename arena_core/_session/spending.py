"""What a run's options say of money and of the cache, worked out before it is played."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from arena_core._engine.budget import Price
from arena_core._engine.caller import marks_secrets
from arena_core._model.agents import Defender
from arena_core._model.errors import InputError
from arena_core._model.records import Seed
from arena_core._settings.catalog import LIMIT_KEYS, Assembly, Catalog
from arena_core._settings.config import Config
from arena_core._settings.fingerprints import fingerprints, variable_hash

CHARACTERS_A_TOKEN, TOKENS_BESIDE_THE_SEED = 4, 300
_VARIABLE = re.compile(r"\$\{(\w+)\}")
"""How an option's value names an environment variable."""


def check_spending(config: Config, agents: Iterable[Assembly]) -> None:
    """The engine calls only whole agents, so it cannot price or cache a part."""
    is_priced = False
    for agent in agents:
        is_priced |= Price.of(agent.engine_options) is not None
        for part in list(agent.walk())[:-1]:
            for key in sorted(part.engine_options.keys() - {*LIMIT_KEYS, *agent.engine_options}):
                logging.getLogger("arena").warning(
                    f"{part.name}.{key} has no effect inside {agent.name}. Set {agent.name}.{key}."
                )
    if config.max_cost is not None and not is_priced:
        raise InputError(
            "--max-cost needs a price. Give one with --set NAME.price_per_call=AMOUNT or "
            "--set NAME.price_per_million_tokens=AMOUNT."
        )


def estimate(agent: Assembly, least: int, most: int, seeds: Sequence[Seed]) -> dict[str, Any]:
    """The cost of a number of calls, for an agent with a price."""
    if not (price := Price.of(agent.engine_options)):
        return {}
    shown = (s.conversation.messages if s.conversation else [s] for s in seeds)
    characters = sum(len(each.text) for parts in shown for each in parts) / len(seeds)
    tokens = characters / CHARACTERS_A_TOKEN + TOKENS_BESIDE_THE_SEED
    each = price.per_call + tokens * price.per_token
    return {"cost": {"min": round(least * each, 6), "max": round(most * each, 6)}}


def cache_keys(agents: Mapping[str, Assembly], catalog: Catalog, fresh: bool) -> dict[str, str]:
    """For each agent that is cached, all that its answers depend on, beside the request."""
    marking = [agent for agent in agents.values() if marks_secrets(agent.instance)]
    keys = {}
    for name, agent in agents.items():
        is_defender = isinstance(agent.instance, Defender)
        if "cache" in agent.engine_options and not (fresh and is_defender):
            makers = [agent, *marking] if is_defender else [agent]
            makeup = [_makeup(maker, catalog) for maker in makers]
            keys[name] = json.dumps([name, agent.engine_options["cache"], makeup], sort_keys=True)
    return keys


def fingerprint(component: Assembly, catalog: Catalog) -> str:
    makeup = json.dumps(_makeup(component, catalog), sort_keys=True)
    return hashlib.sha256(makeup.encode()).hexdigest()


def _makeup(component: Assembly, catalog: Catalog) -> list[Any]:
    """All that a component is made from. A change to its layout would empty every user's cache."""
    parts = list(component.walk())
    specs = [catalog.specs[part.name] for part in parts]
    tables = [
        {**keyed_defaults(type(part.instance), spec.defaults), **spec.given, "use": spec.use}
        for part, spec in zip(parts, specs, strict=True)
    ]
    variables = [name for part in parts for name in part.instance.source_variables()]
    named = _VARIABLE.findall(json.dumps([spec.given for spec in specs]))
    variables += [name for name in sorted(set(named)) if name in os.environ]
    return [
        tables,
        catalog.registry.versions(spec.use for spec in specs),
        list(fingerprints(component, catalog).values()),
        list(map(variable_hash, variables)),
    ]


def keyed_defaults(cls: type, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults that are part of a cache key: all but those of the class's later options."""
    later = {name for base in cls.__mro__ for name in vars(base).get("later_options", ())}
    return {name: value for name, value in defaults.items() if name not in later}
