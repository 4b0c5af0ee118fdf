"""As much of the Hugging Face hub as fetching a model takes."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit


class LocalHub:
    def __init__(self):
        self.revisions, self.requests = {}, []

    def publish(self, name, branch, folder):
        """A new commit, which the branch then points to."""
        commit = hashlib.sha1(str(len(self.revisions)).encode()).hexdigest()
        files = {file.name: file.read_bytes() for file in folder.iterdir()}
        self.revisions[name, branch] = self.revisions[name, commit] = commit, files
        return commit

    def answer(self, path):
        """The status, headers and body."""
        pattern = r"(?:/api/models)?/(\w+/\w+)(?:/(resolve|revision|tree)/([^/]+)/?(.*))?"
        name, kind, revision, file = re.fullmatch(pattern, path).groups()
        if (name, revision or "main") not in self.revisions:
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        commit, files = self.revisions[name, revision or "main"]
        hashes = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if file and file not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        if kind == "resolve":
            return 200, {"X-Repo-Commit": commit, "ETag": hashes[file]}, files[file]
        tree = [{"type": "file", "path": each, "size": len(files[each]), "oid": hashes[each]} for each in files]
        about = {"id": name, "sha": commit, "siblings": [{"rfilename": each} for each in files]}
        return 200, {}, json.dumps(tree if kind == "tree" else about).encode()

    def handler(self):
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                hub.requests.append(path := unquote(urlsplit(self.path).path))
                status, headers, body = hub.answer(path) if re.search(r"/\w/\w\b", path) else (404, {}, b"")
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body * (self.command == "GET"))

            do_HEAD = do_GET

        return Handler
