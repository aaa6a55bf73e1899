"""The secrets that allow writing and reading."""

import os
import secrets
from ipaddress import ip_address
from pathlib import Path
from typing import Literal

from pydantic import SecretStr

from flumecast.server.settings import Settings

TOKEN_BYTES = 32  # of randomness in a generated token
Rights = Literal["write", "read", "none"]


class Tokens:
    """Off loopback there is always a token. Those not given are generated once and kept in the data folder.

    Attributes:
        write, read: both None if the server needs no token.
        files: where the generated ones are kept.
    """

    def __init__(self, settings: Settings) -> None:
        self.write = _revealed(settings.token)
        self.read = _revealed(settings.read_token)
        self.files: list[Path] = []
        if self.write is None and (self.read or not is_loopback(settings.host)):
            self.write = self._kept_in(settings.data / "token")
        if self.write and self.read is None:
            self.read = self._kept_in(settings.data / "read-token")

    def rights(self, token: str) -> Rights:
        """What a client that shows `token` may do. The time taken does not tell how nearly it matches."""
        if not (self.write and self.read):
            return "write"
        offered = token.encode(errors="replace")
        writes = secrets.compare_digest(offered, self.write.encode())
        reads = secrets.compare_digest(offered, self.read.encode())
        if writes:
            return "write"
        return "read" if reads else "none"

    def _kept_in(self, path: Path) -> str:
        if not (path.exists() and path.read_text().strip()):
            path.unlink(missing_ok=True)
            for_owner_alone = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with os.fdopen(for_owner_alone, "w") as file:
                file.write(secrets.token_urlsafe(TOKEN_BYTES) + "\n")
        self.files.append(path)
        return path.read_text().strip()


def is_loopback(host: str) -> bool:
    """Whether this name or address can only mean the machine itself."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _revealed(token: SecretStr | None) -> str | None:
    """A blank token is none."""
    return (token.get_secret_value().strip() or None) if token else None
