"""The service beside the rig: samples in, a record on disk, fields out."""
