from typing import Annotated

from typer import Option

from robustsurg_deploy.cli.common import AllowedHosts, BackendName, Model, as_program, parse_list
from robustsurg_deploy.support.errors import require_extra


def app(
    model: Model = "lite",
    backend: BackendName = "auto",
    port: Annotated[int, Option(min=1, max=65535)] = 7860,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    allow_host: AllowedHosts = None,
    source: Annotated[str | None, Option(help="A feed or camera for the Live tab.")] = None,
    password: Annotated[str | None, Option(envvar="ROBUSTSURG_PASSWORD")] = None,
    max_upload_mb: Annotated[int, Option(min=1, help="The largest recording.")] = 4000,
    views: Annotated[
        bool, Option(help="Paint and measure only frames that seem to be inside a body.")
    ] = True,
) -> None:
    """Show the overlay live in a browser."""
    require_extra("app", "The app")
    from robustsurg_deploy.apps.server import create_app, serve
    from robustsurg_deploy.runtime.segmenter import Segmenter

    segmenter = Segmenter(model, backend, views=views)
    site = create_app(segmenter, source, password, max_upload_mb)
    serve(site, host, port, parse_list(allow_host))


main = as_program(app)
