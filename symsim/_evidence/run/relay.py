"""A helper process that passes a command's error output on, and keeps the end of it for symsim.

Standard input is the command's pipe, and standard error is where the output belongs. Standard
output is a socket: when symsim shuts that, it is sent the text. The relay lasts for as long as
anything can write to the pipe, so that a child which outlives symsim gets no SIGPIPE.
"""

import os
import re
import select
import sys

PIPE_SIZE = 1 << 16


def relay(module: bytes, limit: int) -> None:
    """Run until the pipe is closed. The loader's warnings about symsim's ``module`` are dropped."""
    warning = re.compile(rb"ERROR: ld\.so: object '%s' cannot be .*\n" % re.escape(module))
    text = bytearray()

    def pass_on() -> bool:
        data = os.read(0, PIPE_SIZE)
        rest = warning.sub(b"", data)
        text[:] = (text + rest)[-limit:]
        while rest:
            select.select([], [2], [])  # it may be set not to block
            rest = rest[os.write(2, rest) :]
        return bool(data)

    poll = select.poll()
    for descriptor, events in ((0, select.POLLIN), (1, select.POLLIN), (2, 0)):
        poll.register(descriptor, events)
    is_open = True
    try:
        while is_open and (ready := dict(poll.poll())).keys() == {0}:
            is_open = pass_on()
        # The command has ended, so all that it wrote is in the pipe. One read may leave the end.
        for _ in range(2):
            is_open = is_open and (0 not in dict(poll.poll(0)) or pass_on())
        is_open &= 2 not in ready
    except BrokenPipeError:
        is_open = False
    if is_open and os.fork() == 0:
        os.close(1)
        while pass_on():
            pass
        return
    os.close(0)  # if our reader has gone, the command is now to get SIGPIPE
    with open(1, "wb") as symsim:
        symsim.write(text)


if __name__ == "__main__":
    try:
        relay(os.fsencode(sys.argv[1]), int(sys.argv[2]))
    except OSError:
        sys.exit(1)  # a traceback would land in the command's output
