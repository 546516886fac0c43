"""The launcher for a hosted demo. A host sets GRADIO_SERVER_NAME; without it, loopback."""

import os

from robustsurg_deploy import Segmenter
from robustsurg_deploy.apps.server import create_app, serve

app = create_app(Segmenter(), password=os.environ.get("ROBUSTSURG_PASSWORD"), max_upload_mb=200)

if __name__ == "__main__":
    host = os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")
    serve(app, host, int(os.environ.get("GRADIO_SERVER_PORT", "7860")))
