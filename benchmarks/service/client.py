"""A minimal HTTP client, so that it takes little CPU from the server that it measures."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class RawResponse:
    status: int
    """0 if the connection failed."""
    header_text: str = ""
    body: bytes = b""

    def get_header(self, name: str) -> str:
        return self.header_text.partition(f"\r\n{name}: ")[2].partition("\r\n")[0]


def build_request(path: str, headers: Mapping[str, str], body: str | None = None) -> bytes:
    """Serialize a GET, or a POST of `body`. Call it outside the timed section."""
    data = (body or "").encode()
    lines = [f"{'GET' if body is None else 'POST'} {path} HTTP/1.0", "Host: 127.0.0.1"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, f"Content-Length: {len(data)}", "", ""]).encode() + data


async def send_request(port: int, message: bytes) -> RawResponse:
    """Send `message` on a new connection, as each student does."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            stream_reader, stream_writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                stream_writer.write(message)
                header_bytes, _, body = (await stream_reader.read()).partition(b"\r\n\r\n")
            finally:
                stream_writer.close()
    except OSError:
        return RawResponse(0)
    return RawResponse(int(header_bytes[9:12] or 0), header_bytes.decode("latin-1"), body)


def send_requests(port: int, messages: Sequence[bytes], concurrency: int = 2) -> list[RawResponse]:
    """Send `messages` with at most `concurrency` in flight."""

    async def gather_responses() -> list[RawResponse]:
        semaphore = asyncio.Semaphore(concurrency)

        async def send_limited_request(message: bytes) -> RawResponse:
            async with semaphore:
                return await send_request(port, message)

        return await asyncio.gather(*map(send_limited_request, messages))

    return asyncio.run(gather_responses())


def compute_percentile(values: Sequence[float], percentile: int) -> float:
    return sorted(values)[math.ceil(percentile / 100 * len(values)) - 1]
