"""A gateway that adds no delay and no guard, on a free port that it prints. Its model is on the
port that it is given; with none, it answers by itself."""

import http.client
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OWN = {"choices": [{"message": {"role": "assistant", "content": "Yes."}, "finish_reason": "stop"}]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request, body = (
            self.rfile.read(int(self.headers["Content-Length"])),
            json.dumps(OWN).encode(),
        )
        if sys.argv[1:]:
            model = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
            model.request("POST", "/v1/chat/completions", request)
            body = model.getresponse().read()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
