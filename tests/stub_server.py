"""A server on loopback for files and for LanguageTool's API, where it finds fault with each `zz`.

Run as a script, it stands in for `java` with LanguageTool's server.
"""

import json
import os
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.reply(self.server.files.get(self.path))

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        (text,) = form["text"]
        self.server.checked.append((text, *form["language"]))
        match = {
            **{"message": "Typo", "offset": 0, "length": 2, "replacements": []},
            "context": {"text": text, "offset": 0, "length": 2},
            "rule": {"id": "R", "issueType": "misspelling", "category": {"id": "TYPOS"}},
        }
        body = json.dumps({"matches": [match] * text.count("zz")}).encode()
        self.reply(body if self.path == self.server.prefix + "/v2/check" else None)

    def reply(self, body):
        self.send_response(404 if body is None else 200)
        self.end_headers()
        self.wfile.write(b"Not found" if body is None else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(files=None, prefix="", port=0, handler=Handler):
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        languages = json.dumps([{"name": "English", "code": "en", "longCode": "en-US"}]).encode()
        server.files = {prefix + "/v2/languages": languages, **(files or {})}
        server.url, server.prefix = f"http://127.0.0.1:{server.server_port}", prefix
        server.asked, server.checked = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def java(arguments):
    if arguments == ["-version"]:
        print(f'openjdk version "{os.environ.get("STUB_JAVA", "17.0.15")}"', file=sys.stderr)
        return
    with Path(os.environ["STUB_STARTS"]).open("a") as starts:
        print(os.getpid(), file=starts)
    assert Path(arguments[1]).is_file() and arguments[2].endswith(".HTTPServer")
    time.sleep(0.2)
    # On a port that is taken, this ends with an error, as the real one does.
    with serving(port=int(os.environ.get("STUB_PORT") or arguments[arguments.index("-p") + 1])):
        time.sleep(60)


if __name__ == "__main__":
    java(sys.argv[1:])
