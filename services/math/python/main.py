"""The engine's loop: one line of JSON in, one out. Each call runs in a fork, so none leaves a trace."""

import gc
import json
import os
import resource
import signal
import sys
from pathlib import Path

MEMORY_BYTES = 2 << 30


def main() -> None:
    # `python -I` leaves this folder off the path.
    sys.path.insert(0, str(Path(__file__).parent))
    sys.dont_write_bytecode = True
    from dispatch import abandoned, answer, warm_up

    warm_up()
    gc.freeze()
    for line in sys.stdin.buffer:
        reader, writer = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
                    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
                with open(writer, "w") as pipe:
                    pipe.write(json.dumps(answer(line)) + "\n")
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader) as pipe:
            reply = pipe.read()
        ending = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not reply.endswith("\n"):
            reply = json.dumps(abandoned(line, late=ending == -signal.SIGVTALRM)) + "\n"
        print(reply, end="", flush=True)


if __name__ == "__main__":
    main()
