"""`robustsurg-serve`: segment frames for other programs. Nothing of a frame is stored or logged."""

import asyncio
import contextlib
import functools
import io
import json
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, WebSocket
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

import robustsurg_deploy
from robustsurg_deploy.analysis.plain_data import result_record
from robustsurg_deploy.data.outlines import to_run_lengths
from robustsurg_deploy.hosting.guards import TokenGuard
from robustsurg_deploy.hosting.serving import (
    ERROR_HANDLERS,
    NO_TELEMETRY,
    receive,
    refuse_empty,
    upload_too_slow,
)
from robustsurg_deploy.outputs.masks.stored import StoredMask, encode_mask
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.service.admission import Admission, Limits
from robustsurg_deploy.service.forms import FORM, image_in
from robustsurg_deploy.service.metrics import Metrics
from robustsurg_deploy.service.schema import Answer, Health
from robustsurg_deploy.service.streams import ReceivedFrame, Stream
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import RobustSurgError, TooLargeError, without_folders
from robustsurg_deploy.support.files import sha256_of
from robustsurg_deploy.support.pictures import count_pixels, read_image

WORKERS = 2  # one decodes or encodes while the other has the engine
ABOUT = """Outlines organs and instruments. Research software, not a medical device.

`/v1/stream` is a WebSocket with a session of its own, so masks are steady and instruments keep
their tracks. Send each frame as a binary message, after a text message `{"time": SECONDS}` if it
has a time. The newest frame wins. Each answer is that of `/v1/segment`, with the frame's `index`
among those sent and the number `dropped` so far, or else has `index` and `error`."""
FILE = {"type": "string", "format": "binary"}
IMAGE_BODY = {
    "required": True,
    "content": {
        "image/*": {"schema": FILE},
        FORM: {"schema": {"type": "object", "properties": {"image": FILE}, "required": ["image"]}},
    },
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"model": Answer, "content": {"image/png": {}}},
    400: {"description": "The body is not an image, or a form with one."},
    408: {"description": "The image did not arrive in time."},
    413: {"description": "The image is past the limit on bytes or pixels."},
    429: {"description": "Too many requests are waiting."},
    503: {"description": "The answer was not ready in time, or the service is stopping."},
}


class Service:
    def __init__(self, segmenter: Segmenter, limits: Limits) -> None:
        self._segmenter = segmenter
        self._limits = limits
        self.metrics = Metrics()
        self._workers = ThreadPoolExecutor(WORKERS)
        self._admission = Admission(limits, self.metrics)

    async def _work(self, work: Callable[..., Any], *arguments: object) -> Any:
        return await asyncio.wrap_future(self._workers.submit(work, *arguments))

    def _decode(self, content: bytes) -> Image:
        if count_pixels(io.BytesIO(content), "the body") > self._limits.megapixels * 1e6:
            raise TooLargeError(
                f"That image is past the limit of {self._limits.megapixels:g} megapixels."
            )
        return read_image(io.BytesIO(content), "the body")

    def _answer(self, result: Result) -> dict[str, Any]:
        classes = self._segmenter.classes
        instruments = result.instruments
        answer = result_record(result, classes)
        answer["masks"] = {
            classes[index]: runs for index, runs in to_run_lengths(result.mask).items()
        }
        if instruments:
            by_number = to_run_lengths(instruments.instance_map.whole)
            for entry, detection in zip(answer["instruments"], instruments.detections, strict=True):
                entry["mask"] = by_number.get(detection.number)
        return answer

    async def segment(self, request: Request) -> Response:
        """Send an image as the body, or as the one file of a form.

        With `Accept: image/png` the answer is a PNG of class ids.
        """

        def respond(body: bytes) -> Response:
            content = image_in(body, request.headers.get("content-type", ""))
            result = self._segmenter(self._decode(content))
            if not request.headers.get("accept", "").startswith("image/png"):
                return JSONResponse(self._answer(result))
            png = encode_mask(StoredMask(0, 0, result.mask), self._segmenter.description.classes)
            verdicts = {"X-Familiar": json.dumps(result.familiar), "X-View": result.view or "null"}
            return Response(png, 200, verdicts, "image/png")

        due = asyncio.get_running_loop().time() + self._limits.seconds
        with self._admission.upload() as upload:
            async with self._deadline(due, upload_too_slow):
                await receive(request, upload, self._limits.megabytes)
            body = upload.getvalue()
        with self._admission.place("segment"), self.metrics.latency.labels("segment").time():
            async with self._deadline(due, _answer_too_slow):
                return await self._work(respond, body)

    @contextlib.asynccontextmanager
    async def _deadline(
        self, due: float, refusal: Callable[[], HTTPException]
    ) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout_at(due):
                yield
        except TimeoutError:
            self.metrics.late.inc()
            raise refusal() from None

    async def stream(self, socket: WebSocket) -> None:
        session = self._segmenter.session()

        def respond(frame: ReceivedFrame, dropped: int) -> str:
            try:
                answer = self._answer(session(self._decode(frame.content), frame.time))
            except RobustSurgError as error:
                answer = {"error": without_folders(error)}
            return json.dumps(answer | {"index": frame.number, "dropped": dropped})

        in_a_worker = functools.partial(self._work, respond)
        with self._admission.place("stream"):
            await Stream(socket, in_a_worker, self._limits.seconds, self.metrics).run()


def _answer_too_slow() -> HTTPException:
    return HTTPException(503, "The service is too busy to answer in time.", {"Retry-After": "1"})


def create_service(
    segmenter: Segmenter, limits: Limits | None = None, token: str | None = None
) -> FastAPI:
    refuse_empty(token, "token")
    service = Service(segmenter, limits or Limits())
    backend = segmenter.backend
    version = robustsurg_deploy.__version__
    state = Health(
        status="ok",
        version=version,
        model=segmenter.description.name,
        sha256=sha256_of(segmenter.model_path),
        classes=segmenter.classes,
        backend=backend.name,
        precision=backend.precision,
        device=backend.device,
    )
    # FastAPI's own documentation pages load their files from other hosts.
    app = FastAPI(
        title="RobustSurg",
        version=version,
        description=ABOUT,
        docs_url=None,
        redoc_url=None,
        exception_handlers=ERROR_HANDLERS,
        telemetry=NO_TELEMETRY,
    )
    if token:
        app.add_middleware(TokenGuard, token=token)
    app.post("/v1/segment", responses=RESPONSES, openapi_extra={"requestBody": IMAGE_BODY})(
        service.segment
    )
    app.websocket("/v1/stream")(service.stream)

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> Health:
        return state

    @app.get("/metrics")
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app
