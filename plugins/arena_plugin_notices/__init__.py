"""The notices with which an app or a gateway says that it blocked a prompt, or broke."""

from arena_plugin_notices._notices import Notices

__all__ = ["Notices"]
