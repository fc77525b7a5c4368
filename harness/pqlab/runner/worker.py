"""What pabot starts for each platform: Robot, with its progress sent to pqlab, and ending when pqlab does."""

import contextlib
import json
import os
import signal
import socket
import sys
import threading

from robot.run import RobotFramework

from pqlab.runner.listeners import Progress, Steps

VARIABLE = "PQLAB_WORKER"  # the user's working folder, and pqlab's socket


def main() -> None:
    folder, address = json.loads(os.environ[VARIABLE])
    os.chdir(folder)
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)

    main_thread = threading.get_ident()

    def watch() -> None:
        with contextlib.suppress(OSError):
            connection.recv(1)
        signal.pthread_kill(main_thread, signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
    robot = RobotFramework()
    options, paths = robot.parse_arguments(sys.argv[1:])
    connection.sendall(f"{options['name']}\n".encode())  # The top suite has the platform's name.
    os.dup2(connection.fileno(), sys.stderr.fileno())
    ours = {"listener": [Progress(options["name"]), Steps(options["name"])], "console": "none"}
    sys.exit(robot.execute(*paths, **options | ours))


if __name__ == "__main__":
    main()
