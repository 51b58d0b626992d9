"""The Socket Mode side of the fake Slack."""

import json
import threading
from contextlib import suppress
from itertools import count

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


class SocketServer:
    def __init__(self):
        self.connections, self.acknowledged = [], set()
        self._serial = count(1)
        self._server = serve(self._converse, "127.0.0.1", 0, compression=None, close_timeout=0.1)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/link?ticket=1"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def send(self, kind, payload):
        envelope = f"envelope-{next(self._serial)}"
        message = {"type": kind, "envelope_id": envelope, "payload": payload}
        self.connections[-1].send(json.dumps(message))
        return envelope

    def ask_to_reconnect(self):
        self.connections[-1].send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))

    def hang_up(self):
        for connection in list(self.connections):
            connection.close()

    def close(self):
        self.hang_up()
        self._server.shutdown()

    def _converse(self, connection):
        self.connections.append(connection)
        with suppress(ConnectionClosed):
            connection.send(json.dumps({"type": "hello"}))
            for message in connection:
                self.acknowledged.add(json.loads(message)["envelope_id"])
        self.connections.remove(connection)
