"""A loopback guard that takes 50 ms to answer, and almost no CPU. It prints its port."""

import asyncio
import re

BODY = b'{"blocked": false}'
REPLY = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"


class Guard(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head, blank, body = self.received.partition(b"\r\n\r\n")
        if blank and len(body) >= int(re.search(rb"(?i)content-length: (\d+)", head)[1]):
            self.received = b""
            reply = REPLY % (len(BODY), BODY)
            asyncio.get_running_loop().call_later(0.05, self.transport.write, reply)


async def main():
    server = await asyncio.get_running_loop().create_server(Guard, "127.0.0.1", 0, backlog=512)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.sleep(600)


asyncio.run(main())
