"""A helper process in symsim's process group, which tells whether it got a signal too.

It is started with all signals blocked. It reads a signal's number, and answers 1 or 0.
"""

import os
import signal

if __name__ == "__main__":
    while asked := os.read(0, 1):
        is_pending = asked[0] in signal.sigpending()
        if is_pending:
            signal.sigwait([asked[0]])
        os.write(1, bytes([is_pending]))
