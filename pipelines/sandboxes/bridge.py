"""Carries shell commands from the CLI's sandbox, which has the network and the login, to one that has neither.

The two stand side by side, as many systems forbid a sandbox inside a sandbox. In the CLI's, every shell is a stub
that hands its arguments, environment and standard streams to `forward`; in the other, `serve` runs them.
This file runs as a script, once for each command, so it imports little and nothing of ours.
"""

import json
import os
import select
import signal
import socket
import sys

SOCKET = "socket"
STREAMS = (0, 1, 2)
RELAYED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
CANNOT_RUN = 126


def become(argv: list[str], env: dict[str, str]) -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a program would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(argv[0], argv, env)


def launch(folder: str) -> None:
    """Outside both sandboxes: start the one for commands, then become the CLI's."""
    import subprocess

    plan = json.loads(os.environ.pop("LEVERLAB_SANDBOX"))
    os.chdir(folder)  # a socket's path may be only 108 bytes long
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(SOCKET)
        listener.listen(128)
        env = {name: value for name, value in os.environ.items() if name not in plan["differences"]}
        env |= {name: value for name, value in plan["differences"].items() if value is not None}
        server = subprocess.Popen(
            [*plan["commands"], *plan["differences"]],
            env=env,
            stdin=listener.fileno(),
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
    if not (server.stdout and server.stdout.readline()):
        sys.exit("the sandbox for commands did not start")
    # A timeout interrupts this process group. The CLI needs time to answer, so bubblewrap must outlive the signal.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    become(plan["cli"], dict(os.environ))


def enter(*argv: str) -> None:
    """First in the CLI's sandbox."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    become(list(argv), dict(os.environ))


def forward(*argv: str) -> None:
    """Stand in for a shell: relay signals to the real one, and exit as it does."""
    request = {"argv": argv, "env": dict(os.environ), "cwd": os.path.realpath(".")}
    os.chdir(sys.argv[0].rpartition("/")[0])
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(SOCKET)
        socket.send_fds(connection, [b"\0"], STREAMS)
        connection.sendall(json.dumps(request).encode() + b"\n")
        for number in RELAYED:
            signal.signal(number, lambda caught, _: connection.send(bytes([caught])))
        status = connection.recv(1)
    sys.exit(status[0] if status else 128 + signal.SIGKILL)


def serve(*own_variables: str) -> None:
    """Process 1 of the sandbox for commands, which no command can kill. The named variables do not cross over."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # reaps orphans
    listener = socket.socket(fileno=0)
    print("ready", flush=True)
    while True:
        connection, _ = listener.accept()
        if os.fork() == 0:
            try:
                attend(connection, own_variables)
            finally:
                os._exit(0)
        connection.close()


def attend(connection: socket.socket, own_variables: tuple[str, ...]) -> None:
    wakeup, wakeup_writer = socket.socketpair()
    wakeup_writer.setblocking(False)
    signal.set_wakeup_fd(wakeup_writer.fileno())
    for number in (signal.SIGCHLD, *RELAYED):  # so that an agent's `pkill python` spares its own shell
        signal.signal(number, lambda *_: None)
    streams = socket.recv_fds(connection, 1, len(STREAMS))[1]
    request = json.loads(connection.makefile("rb").readline())
    env = {name: value for name, value in request["env"].items() if name not in own_variables}
    env |= {name: os.environ[name] for name in own_variables if name in os.environ}
    if (shell := os.fork()) == 0:
        start(request["argv"], env, request["cwd"], streams)
    while not (ended := os.waitpid(shell, os.WNOHANG))[0]:
        if wakeup in select.select([connection, wakeup], [], [])[0]:
            wakeup.recv(4096)
        elif relayed := connection.recv(1):
            os.killpg(shell, relayed[0])
        else:
            os.killpg(shell, signal.SIGKILL)
            return
    code = os.waitstatus_to_exitcode(ended[1])
    connection.send(bytes([code if code >= 0 else 128 - code]))


def start(argv: list[str], env: dict[str, str], cwd: str, streams: list[int]) -> None:
    try:
        os.setsid()
        for source, target in zip(streams, STREAMS, strict=True):
            os.dup2(source, target)
            os.close(source)
        os.chdir(cwd)
        become(argv, env)
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
    os._exit(CANNOT_RUN)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
