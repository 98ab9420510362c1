"""The engine's loop: one line of JSON in, one out. Each call runs in a fork, so none leaves a trace."""

import gc
import json
import os
import resource
import signal
import sys
from pathlib import Path

# Past this the system ends the fork, even inside one long multiplication.
HARD_SECONDS = 18
MEMORY_BYTES = 2 << 30


def main() -> None:
    # `python -I` leaves this folder off the path.
    sys.path.insert(0, str(Path(__file__).parent))
    sys.dont_write_bytecode = True
    from dispatch import answer, warm_up

    warm_up()
    gc.freeze()
    for line in sys.stdin.buffer:
        reader, writer = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, HARD_SECONDS)
                if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
                    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
                with open(writer, "w") as pipe:
                    pipe.write(json.dumps(answer(line)) + "\n")
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader) as pipe:
            reply = pipe.read()
        os.waitpid(child, 0)
        if not reply.endswith("\n"):
            reply = json.dumps({"invalid": "This took too much time or memory. Try a smaller case."}) + "\n"
        print(reply, end="", flush=True)


if __name__ == "__main__":
    main()
