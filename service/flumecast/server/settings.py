"""What a server is told, by flags or by `FLUMECAST_*` variables. docs/deployment.md describes each setting."""

from pathlib import Path
from typing import Self

from pydantic import Field, FilePath, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from flumecast.model.inference.engine import CPU, THREADS
from flumecast.store.folder import DATA


class Settings(BaseSettings):
    """An argument wins over the environment."""

    model_config = SettingsConfigDict(env_prefix="FLUMECAST_", env_ignore_empty=True, frozen=True)

    models: Path
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    data: Path = DATA
    redis: SecretStr | None = None
    redis_megabytes: float = Field(default=16, gt=0, le=1024)
    url: str | None = Field(default=None, pattern=r"^https?://[^/]+")
    token: SecretStr | None = None
    read_token: SecretStr | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    threads: int = Field(default=THREADS, ge=1, le=256)
    provider: str = CPU
    max_feeders: int = Field(default=32, ge=1)
    max_watchers: int = Field(default=256, ge=1)
    max_runs: int = Field(default=100_000, ge=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tls_key and not self.tls_cert:
            raise ValueError("--tls-key needs --tls-cert")
        if self.token and self.token == self.read_token:
            raise ValueError("--read-token must differ from --token, or viewers could write")
        return self
