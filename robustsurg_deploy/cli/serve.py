from typing import Annotated

from typer import Option

from robustsurg_deploy.cli.common import (
    AllowedHosts,
    BackendName,
    Model,
    Threads,
    as_program,
    parse_list,
)
from robustsurg_deploy.support.errors import require_extra

GRACE_S = 8  # Docker kills a container 10 s after SIGTERM


def serve(
    model: Model = "lite",
    backend: BackendName = "auto",
    threads: Threads = None,
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    allow_host: AllowedHosts = None,
    token: Annotated[
        str | None,
        Option(envvar="ROBUSTSURG_TOKEN", help="Clients must send it as a bearer token."),
    ] = None,
    max_mb: Annotated[
        float, Option(min=0.001, max=1000, help="The largest image, in megabytes.")
    ] = 25,
    max_megapixels: Annotated[float, Option(min=0.001, help="The largest image, in pixels.")] = 9,
    max_clients: Annotated[int, Option(min=1, help="Waiting images, and streams.")] = 32,
    max_seconds: Annotated[
        float, Option(min=0.1, max=86400, help="The deadline of a request.")
    ] = 60,
) -> None:
    """Segment frames for other programs, over HTTP and WebSocket."""
    require_extra("serve", "The service")
    from robustsurg_deploy.hosting.serving import listen
    from robustsurg_deploy.runtime.segmenter import Segmenter
    from robustsurg_deploy.service.admission import Limits
    from robustsurg_deploy.service.api import create_service

    segmenter = Segmenter(model, backend, threads=threads)
    service = create_service(
        segmenter, Limits(max_mb, max_megapixels, max_clients, max_seconds), token
    )
    greeting = f"Serving {segmenter.backend} at {{}}; see /openapi.json. Ctrl-C stops it."
    listen(
        service,
        host,
        port,
        greeting,
        parse_list(allow_host),
        GRACE_S,
        ws_max_size=int(max_mb * 1e6),
        ws_per_message_deflate=False,
    )


main = as_program(serve)
