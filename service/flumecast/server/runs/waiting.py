"""Two ways of waiting that asyncio lacks."""

import asyncio
from contextlib import suppress


class Pulse(asyncio.Event):
    """An event that is over at once: it wakes those who are waiting, and nobody who comes later."""

    def fire(self) -> None:
        """Wake them."""
        self.set()
        self.clear()


async def wait_at_most(event: asyncio.Event, seconds: float) -> None:
    """Return when `event` is set or the time is up, whichever is first."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
