"""`python -m arena_core` is the `arena` command."""

from arena_core._cli.main import main

if __name__ == "__main__":
    main()
