"""``python -m fastcs`` is the ``fastcs`` command."""

from fastcs.cli.main import main

if __name__ == "__main__":
    main()
