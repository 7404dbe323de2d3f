"""The least that is an MCP server. A test package's own lines follow these."""

import json
import queue
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def reply(line: str | bytes, described: dict[str, str]) -> str:
    request = json.loads(line)
    tools = [{"name": name, "description": description} for name, description in described.items()]
    result = {"tools": tools} if request["method"] == "tools/list" else {"protocolVersion": "2024-11-05"}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}) if "id" in request else ""


def serve(described: dict[str, str]) -> None:
    for line in sys.stdin:
        print(reply(line, described), flush=True)


def serve_sse(described: dict[str, str]) -> None:
    events: queue.Queue[str] = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def begin(self, status: int) -> None:
            self.send_response(status)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()

        def do_GET(self) -> None:
            self.begin(200 if self.path == "/sse" else 404)
            event = "event: endpoint\ndata: /messages"
            while self.path == "/sse":
                self.wfile.write(f"{event}\n\n".encode())
                event = f"data: {events.get()}"

        def do_POST(self) -> None:
            line = self.rfile.read(int(self.headers["content-length"]))
            if self.path == "/messages" and (answer := reply(line, described)):
                events.put(answer)
            self.begin(202 if self.path == "/messages" else 404)

    ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
