"""The live view: a static page that uses only the public API."""
