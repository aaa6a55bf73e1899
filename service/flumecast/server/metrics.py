"""Prometheus metrics. None is labelled by run, so they stay few however many runs there are."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)

SAMPLES = Counter("flumecast_samples", "Samples accepted")
MISSING = Counter("flumecast_missing_samples", "Seqs recorded as gaps: refused, or never sent")
SENT = Counter("flumecast_frames_sent", "Frames sent on sockets")
SKIPPED = Counter("flumecast_frames_skipped", "Frames that watchers passed over")
DECODED = Counter("flumecast_frames_decoded", "Live frames decoded into fields")
QUEUE = Histogram("flumecast_queue_seconds", "From a batch's arrival to the start of its estimate", buckets=_SECONDS)
ESTIMATE = Histogram("flumecast_estimate_seconds", "Samples to coefficients, a batch", buckets=_SECONDS)
DECODE = Histogram("flumecast_decode_seconds", "Coefficients to fields, a batch", buckets=_SECONDS)
ACK_LAG = Histogram("flumecast_ack_lag_seconds", "From a commit's oldest sample to its ack", buckets=_SECONDS)
SOCKETS = Gauge("flumecast_sockets", "Open sockets", ["kind"])
FAULTS = Gauge("flumecast_failing_records", "Runs whose record cannot be written")
REDIS_UP = Gauge("flumecast_redis_up", "1 while Redis is configured and answers")
