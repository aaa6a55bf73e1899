"""What several commands share: flags, files and the terminal."""
