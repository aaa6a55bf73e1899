"""Python clients for a flumecast server, blocking and async."""

from flumecast.client.awaited import SampleRefused
from flumecast.client.backlog import Backlog
from flumecast.client.blocking import Feeder, Watcher
from flumecast.client.feeder import AsyncFeeder
from flumecast.client.frame import Frame, decode
from flumecast.client.remote import mark
from flumecast.client.rest import fetch_model
from flumecast.client.watcher import AsyncWatcher

__all__ = [
    "AsyncFeeder",
    "AsyncWatcher",
    "Backlog",
    "Feeder",
    "Frame",
    "SampleRefused",
    "Watcher",
    "decode",
    "fetch_model",
    "mark",
]
