"""What the service counts, for Prometheus."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

BUCKETS_S = (0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.1, 0.25, 0.5, 1, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        unlabelled: dict[str, Any] = {"namespace": "robustsurg", "registry": self.registry}
        shared: dict[str, Any] = unlabelled | {"labelnames": ["route"]}
        self.latency = Histogram(
            "latency_seconds", "From a frame to its answer.", buckets=BUCKETS_S, **shared
        )
        self.dropped = Counter("dropped_frames", "Frames that a newer one replaced.", **shared)
        self.refused = Counter("refused_clients", "Clients past the limit.", **shared)
        self.clients = Gauge("clients", "Clients being served.", **shared)
        self.late = Counter("late_requests", "Requests past their deadline.", **unlabelled)
        self.uploads = Gauge("uploads", "Images that are still arriving.", **unlabelled)
        for route in "segment", "stream":
            for metric in self.latency, self.dropped, self.refused, self.clients:
                metric.labels(route)
