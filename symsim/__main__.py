"""Where the ``symsim`` command and ``python -m symsim`` start."""

from symsim._children import claim_process
from symsim._cli.main import console


def _start() -> int:
    claim_process()
    return console()


if __name__ == "__main__":
    raise SystemExit(_start())
