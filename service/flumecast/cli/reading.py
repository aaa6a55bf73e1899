"""What the commands that read field files and probe logs share."""

from flumecast.cli.files import require_new
from flumecast.cli.flags import Command, flag, with_flags, with_log_options, with_read_options
from flumecast.cli.terminal import tell

__all__ = ["Command", "flag", "require_new", "tell", "with_flags", "with_log_options", "with_read_options"]
