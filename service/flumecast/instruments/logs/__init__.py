"""From a log's lines or file to timed rows."""
