"""Makes a port on loopback as far away as one across a network."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator

from benchmarks.site import HOST


@contextlib.contextmanager
def delayed(port: int, round_trip_seconds: float) -> Iterator[int]:
    """Yields a port that leads to `port`. Each piece is held for half the round trip, and holds up no other."""
    loop = asyncio.new_event_loop()

    async def pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(ConnectionError):
            while piece := await reader.read(2**20):
                loop.call_later(round_trip_seconds / 2, writer.write, piece)
        await asyncio.sleep(round_trip_seconds / 2)
        writer.close()

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection(HOST, port)
        await asyncio.gather(pass_on(reader, far_writer), pass_on(far_reader, writer))

    async def stop() -> None:
        server.close()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})  # until the last has hung up
        loop.stop()

    with contextlib.closing(loop):
        server = loop.run_until_complete(asyncio.start_server(connect, HOST, 0))
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            asyncio.run_coroutine_threadsafe(stop(), loop)
            thread.join()
