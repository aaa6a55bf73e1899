"""The offline trainer: PIV recordings in, model bundles out."""
