"""The two calls to Windows that Python lacks."""

import ctypes
import msvcrt
import sys
from contextlib import suppress
from ctypes import wintypes
from pathlib import Path

from flumecast.errors import FlumecastError

assert sys.platform == "win32"  # and so mypy skips the rest elsewhere

GENERIC_READ = 0x80000000
SHARE_READ_WRITE_AND_DELETE = 0x7
OPEN_EXISTING = 3
LONGEST_PATH = 2**15  # characters
INVALID_HANDLE = wintypes.HANDLE(-1).value

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_create_file = _kernel.CreateFileW
_create_file.restype = wintypes.HANDLE
_create_file.argtypes = (
    wintypes.LPCWSTR,  # name
    wintypes.DWORD,  # access
    wintypes.DWORD,  # sharing
    wintypes.LPVOID,  # security
    wintypes.DWORD,  # creation
    wintypes.DWORD,  # attributes
    wintypes.HANDLE,  # template
)


def open_shared(path: str, flags: int) -> int:
    """An opener for `open`, for reading. Python's own forbids a logger to rename or delete the file."""
    handle = _create_file(str(path), GENERIC_READ, SHARE_READ_WRITE_AND_DELETE, None, OPEN_EXISTING, 0, None)
    if handle == INVALID_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, flags)


def in_code_page(path: Path) -> str:
    """A name for a file that exists, in letters that the system's code page has: its own, or else its short one."""
    short = ctypes.create_unicode_buffer(LONGEST_PATH)
    _kernel.GetShortPathNameW(str(path), short, LONGEST_PATH)
    for name in filter(None, (str(path), short.value)):
        with suppress(UnicodeEncodeError):
            name.encode("mbcs")
            return name
    raise FlumecastError(f"NetCDF cannot open {path}, whose letters are not of this Windows' language. Rename it.")
