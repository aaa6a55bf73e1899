"""How much one request may ask for, so that none takes the memory or the processor that the feeds need."""

from flumecast.server.errors import Refusal

MOST_NUMBERS = 10_000_000  # in one reply
MOST_FRAMES = 10_000_000  # worked through for one reply
MOST_TRACED = 100_000_000  # frames times signals for one spectrum, which wait in a temporary file
MOST_POINTS = 1000  # virtual probes on a socket or in a series
MOST_POSTED_SAMPLES = 10_000  # in one stateless reconstruction
MOST_ON_A_PAGE = 1000  # runs, events or gaps
LONGEST_NOTES = 20_000  # characters


def limit_numbers(count: int, remedy: str) -> None:
    """Refuse a reply that would hold too many numbers."""
    if count > MOST_NUMBERS:
        raise Refusal("too_large", f"The reply would hold {count:,} numbers; the limit is {MOST_NUMBERS:,}. {remedy}")


def limit_frames(count: int) -> None:
    """Refuse an interval of too many frames."""
    if count > MOST_FRAMES:
        remedy = "Ask for a shorter interval, or use `flumecast analyse` or `export`."
        raise Refusal("too_large", f"The interval has {count:,} frames; the limit is {MOST_FRAMES:,}. {remedy}")


def limit_traced(count: int) -> None:
    """Refuse spectra of too many values."""
    if count > MOST_TRACED:
        remedy = "Ask for a shorter interval or fewer points."
        raise Refusal("too_large", f"The spectra would read {count:,} values; the limit is {MOST_TRACED:,}. {remedy}")
