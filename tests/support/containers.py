"""What the stand-ins for container services share: a command that really runs, and its log."""

import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil


class Container:
    """A process with a folder and an environment of its own. `mounts` maps paths to folders."""

    def __init__(self, folder, argv, env, mounts):
        for path, source in mounts.items():
            argv = [word.replace(path, str(source)) for word in argv]
        (folder / "tmp").mkdir(parents=True)
        self._log, self.killed = folder / "log", False
        self._env = env | {"HOME": str(folder), "TMPDIR": str(folder / "tmp")}
        self._env["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self._env, cwd=folder
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def code(self):
        code = self._process.poll()
        return 128 - code if code and code < 0 else code

    def kill(self):
        if self.code is None:
            self.killed = True
            with suppress(psutil.Error):
                first = psutil.Process(self._process.pid)
                for process in [first, *first.children(recursive=True)]:
                    with suppress(psutil.Error):
                        process.kill()
            self._process.wait()


@contextmanager
def serve(answer, tls=None):
    """Yields a loopback port. `answer(request, body)` gives a status, bytes and headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, data, headers = answer(self, body)
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_PUT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
