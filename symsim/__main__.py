"""Where the ``symsim`` command and ``python -m symsim`` start."""

from symsim._children import allow_forks
from symsim._cli.main import console


def _start() -> int:
    allow_forks()
    return console()


if __name__ == "__main__":
    raise SystemExit(_start())
