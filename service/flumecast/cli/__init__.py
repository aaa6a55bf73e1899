"""The `flumecast` command: one module a subcommand, each with a function `command`."""
