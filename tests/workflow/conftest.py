"""What the manual's examples expect to find: models, files and a server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import transformers as hf
from hub_names import link_tiny_models
from toy_files import write_rows


@pytest.fixture
def project(zoo, tmp_path, monkeypatch):
    """A folder in which each model's name is a tiny one's, which transformers tries first."""
    models = {name: zoo.trained("bert", "text", n) for n, name in enumerate(["MODEL", "CANDIDATE"])}
    link_tiny_models(zoo, tmp_path / "project", **models)
    monkeypatch.chdir(tmp_path / "project")
    for name, rows, seed in (("train", 12, 0), ("test", 4, 1), ("reviews", 4, 2)):
        write_rows(tmp_path / f"project/{name}.csv", "text", rows, seed)
    return tmp_path / "project"


@pytest.fixture
def endpoint(zoo, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pipeline, asked = hf.pipeline("text-classification", zoo.trained("roberta", "text")), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["texts"]
            asked.extend(texts)
            self.send_response(200)
            self.end_headers()
            labels = [answer["label"] for answer in pipeline(texts, batch_size=256)]
            self.wfile.write(json.dumps({"labels": labels}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()
