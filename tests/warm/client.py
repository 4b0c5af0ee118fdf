"""``client.py SOCKET WORDS`` does what ``python WORDS`` would, for a script or ``-m``, in a fork of ``server.py``."""

import json
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as server:
    server.connect(sys.argv[1])
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.argv[2:], os.getcwd(), dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
    sys.exit(int(server.recv(8)))
