"""Starts jobs by forking one process that has already imported their libraries.

Importing torch takes longer than most of a small experiment's jobs. A rule's shell runs this module in place of
`synmt.engine.run`: it hands its standard streams to the fork, and waits for its exit status. Only runs of
single-threaded CPU jobs use it, since neither CUDA nor a pool of threads survives a fork.
"""

import os
import select
import signal
import socket
import sys
import threading
from typing import NoReturn

_ADDRESS = "_SYNMT_FORK_SERVER"
_IDLE_SECONDS = 0.7


def start_server(environment: dict[str, str], imports: dict[str, list[str]]) -> object:
    """`imports` names what each step's jobs need. The server ends when the returned object does, or this process."""
    import json
    import subprocess
    import tempfile

    parent = None if len(os.fsencode(tempfile.gettempdir())) < 80 else "/tmp"  # a socket's path has 107 bytes at most
    address = os.environ[_ADDRESS] = f"{tempfile.mkdtemp(prefix='synmt-', dir=parent)}/socket"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(1024)
        command = [sys.executable, "-P", "-m", __name__, "serve", str(listener.fileno()), json.dumps(imports)]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], env=os.environ | environment
        )


def _serve(listener: socket.socket, imports: dict[str, list[str]]) -> None:
    from synmt.engine.run import preload

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    forks: list[int] = []
    ahead = list(dict.fromkeys(name for names in imports.values() for name in names))
    while sys.stdin not in (ready := select.select([listener, sys.stdin], [], [], _IDLE_SECONDS if ahead else None)[0]):
        # A run starts with a chain of single jobs, so there is a free core for what later jobs will need.
        if not ready:
            while ahead and not select.select([listener, sys.stdin], [], [], 0)[0]:
                preload(ahead.pop(0))
            continue
        with listener.accept()[0] as client:
            message, streams, _, _ = socket.recv_fds(client, 4096, 2)
            if message:
                root, job_id = message.decode().split("\0")
                for name in imports.pop(job_id.partition("/")[0], ()):
                    preload(name)
                if not (fork := os.fork()):
                    listener.close()
                    _run(client, streams, root, job_id)
                forks = [fork, *(other for other in forks if not os.waitpid(other, os.WNOHANG)[0])]
            for stream in streams:
                os.close(stream)
    os.unlink(os.environ[_ADDRESS])  # noqa: PTH108
    os.rmdir(os.environ[_ADDRESS].rpartition("/")[0])  # noqa: PTH106


def _run(client: socket.socket, streams: list[int], root: str, job_id: str) -> NoReturn:
    import traceback

    from synmt.engine.run import main

    def end_with_the_client() -> None:
        try:
            client.recv(1)
        finally:
            os._exit(1)

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for descriptor, stream in enumerate(streams, 1):
            os.dup2(stream, descriptor)
        threading.Thread(target=end_with_the_client, daemon=True).start()
        status = main(root, job_id)
        sys.stdout.flush()
        client.send(bytes([status]))
    except BaseException:  # noqa: BLE001 - it must never return into the server's loop
        traceback.print_exc()
    finally:
        os._exit(0)


def _request(root: str, job_id: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ[_ADDRESS])
        socket.send_fds(server, [f"{root}\0{job_id}".encode()], [1, 2])
        if status := server.recv(1):
            return status[0]
    print(
        f"The job {job_id} failed. If no error is shown above, it was killed, perhaps for lack of memory.",
        file=sys.stderr,
    )
    return 1


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        import json

        _serve(socket.socket(fileno=int(sys.argv[2])), json.loads(sys.argv[3]))
        os._exit(0)  # Python's own exit takes seconds with torch loaded, and whoever reads our output would wait
    sys.exit(_request(*sys.argv[1:]))
