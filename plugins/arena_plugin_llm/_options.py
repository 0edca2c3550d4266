"""An `__init__` made from annotations, for classes that must cost next to nothing to import."""

import inspect
from inspect import Parameter
from typing import Any


class Options:
    """The annotated attributes of a subclass, and of the subclasses among its bases, are options.

    attrs and dataclasses compile each class's `__init__`, which for this plugin's eight agents
    takes three times what a plugin may add to the start of every command.
    """

    def __init_subclass__(cls) -> None:
        bases = (base for base in reversed(cls.__mro__) if issubclass(base, Options))
        names = dict.fromkeys(name for base in bases for name in inspect.get_annotations(base))
        if not names:
            return

        def __init__(self: Options, **options: Any) -> None:
            signature.bind(self, **options)
            vars(self).update(options)
            self._check_options()

        fields = (Parameter(n, Parameter.KEYWORD_ONLY, default=getattr(cls, n)) for n in names)
        signature = inspect.Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *fields])
        vars(__init__)["__signature__"] = signature
        cls.__init__ = __init__  # type: ignore[assignment]

    def _check_options(self) -> None:
        """Raise `ValueError` for a wrong option."""
