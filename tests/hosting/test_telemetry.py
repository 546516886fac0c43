import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from opentelemetry import trace

from robustsurg_deploy.apps import server
from robustsurg_deploy.service import api


class SiteTracing(trace.TracerProvider):
    """Counts who asks for a tracer."""

    asked = 0

    def get_tracer(self, *arguments, **options):
        self.asked += 1
        return trace.NoOpTracer()


@pytest.mark.parametrize("build", [api.create_service, server.create_app])
def test_a_sites_tracing_sees_no_request(segmenter, monkeypatch, build):
    tracing = SiteTracing()
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: tracing)
    client = TestClient(build(segmenter))
    client.get("/visit/secret/outcome?name=Doe")
    client.get("/config")
    assert not tracing.asked
    TestClient(FastAPI()).get("/")
    assert tracing.asked
