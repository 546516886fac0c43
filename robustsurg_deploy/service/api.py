"""`robustsurg-serve`: segment frames for other programs. Nothing of a frame is stored or logged."""

import asyncio
import contextlib
import io
import json
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import JSONResponse
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    generate_latest,
)

import robustsurg_deploy
from robustsurg_deploy.analysis.plain_data import result_record
from robustsurg_deploy.data.outlines import to_run_lengths
from robustsurg_deploy.hosting.guards import Guard
from robustsurg_deploy.hosting.serving import ERROR_HANDLERS, NO_TELEMETRY, receive, refuse_empty
from robustsurg_deploy.outputs.masks.stored import StoredMask, encode_mask
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.service.metrics import Metrics
from robustsurg_deploy.service.schema import Answer, Health
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError, TooLargeError, one_line
from robustsurg_deploy.support.files import sha256_of
from robustsurg_deploy.support.pictures import count_pixels, read_image

WORKERS = 2  # one decodes or encodes while the other has the engine
IDLE_S = 120  # then a silent stream gives up its place
ABOUT = """Outlines organs and instruments. Research software, not a medical device.

`/v1/stream` is a WebSocket with a session of its own, so masks are steady and instruments keep
their tracks. Send each frame as a binary message, after a text message `{"time": SECONDS}` if it
has a time. The newest frame wins. Each answer is that of `/v1/segment`, with the frame's `index`
among those sent and the number `dropped` so far, or else has `index` and `error`."""
IMAGE_BODY = {
    "required": True,
    "content": {"image/*": {"schema": {"type": "string", "format": "binary"}}},
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"model": Answer, "content": {"image/png": {}}},
    400: {"description": "The body is not an image."},
    413: {"description": "The image is past the limit on bytes or pixels."},
    429: {"description": "Too many requests are waiting."},
}


@dataclass(frozen=True)
class Limits:
    megabytes: float = 25
    megapixels: float = 9  # takes 4K
    clients: int = 32  # requests in progress, and as many streams


class Service:
    def __init__(self, segmenter: Segmenter, limits: Limits) -> None:
        self._segmenter = segmenter
        self._limits = limits
        self.metrics = Metrics()
        self._workers = ThreadPoolExecutor(WORKERS)
        self._clients = {"segment": 0, "stream": 0}

    @contextlib.contextmanager
    def _admit(self, route: str) -> Iterator[bool]:
        """Yields whether there is room for one more client."""
        has_room = self._clients[route] < self._limits.clients
        if has_room:
            self._clients[route] += 1
        else:
            self.metrics.refused.labels(route).inc()
        try:
            with self.metrics.clients.labels(route).track_inprogress():
                yield has_room
        finally:
            if has_room:
                self._clients[route] -= 1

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
        """Send an image as the body. With `Accept: image/png` the answer is a PNG of class ids."""

        def respond(content: bytes) -> Response:
            result = self._segmenter(self._decode(content))
            if not request.headers.get("accept", "").startswith("image/png"):
                return JSONResponse(self._answer(result))
            png = encode_mask(StoredMask(0, 0, result.mask), self._segmenter.description.classes)
            verdicts = {"X-Familiar": json.dumps(result.familiar), "X-View": result.view or "null"}
            return Response(png, 200, verdicts, "image/png")

        with self._admit("segment") as has_room:
            if not has_room:
                raise HTTPException(429, "Too many requests are waiting.", {"Retry-After": "1"})
            content = io.BytesIO()
            await receive(request, content, self._limits.megabytes)
            with self.metrics.latency.labels("segment").time():
                return await self._work(respond, content.getvalue())

    async def stream(self, socket: WebSocket) -> None:
        with self._admit("stream") as has_room:
            if not has_room:
                return await socket.send_denial_response(
                    JSONResponse({"detail": "Too many streams are open."}, 503)
                )
            await socket.accept()
            newest = asyncio.Queue[ReceivedFrame](1)
            answering = asyncio.create_task(self._answer_frames(socket, newest))
            try:
                await self._take_frames(socket, newest)
            finally:
                answering.cancel()

    async def _take_frames(self, socket: WebSocket, newest: "asyncio.Queue[ReceivedFrame]") -> None:
        index = 0
        stated = None
        began = time.monotonic()
        try:
            while True:
                message = await asyncio.wait_for(socket.receive(), IDLE_S)
                if message["type"] != "websocket.receive":
                    return
                if message.get("bytes") is None:
                    stated = _stated_time(message["text"])
                    continue
                if newest.full():
                    newest.get_nowait()
                    self.metrics.dropped.labels("stream").inc()
                now = time.monotonic()
                frame_time = now - began if stated is None else stated
                newest.put_nowait(ReceivedFrame(index, frame_time, message["bytes"], now))
                index += 1
                stated = None
        except TimeoutError:
            await socket.close(1001, f"No frame for {IDLE_S} s.")
        except InputError as error:
            await socket.close(1003, str(error))

    async def _answer_frames(
        self, socket: WebSocket, newest: "asyncio.Queue[ReceivedFrame]"
    ) -> None:
        session = self._segmenter.session()
        answered = 0

        def respond(frame: ReceivedFrame) -> str:
            try:
                answer = self._answer(session(self._decode(frame.content), frame.time))
            except InputError as error:
                answer = {"error": one_line(error)}
            return json.dumps(answer | {"index": frame.number, "dropped": frame.number - answered})

        with contextlib.suppress(WebSocketDisconnect):
            while True:
                frame = await newest.get()
                await socket.send_text(await self._work(respond, frame))
                self.metrics.latency.labels("stream").observe(time.monotonic() - frame.arrived)
                answered += 1


@dataclass(frozen=True)
class ReceivedFrame:
    number: int
    time: float
    content: bytes
    arrived: float


def _stated_time(text: str) -> float:
    with contextlib.suppress(ValueError, TypeError, KeyError, OverflowError):
        seconds = float(json.loads(text)["time"])
        if math.isfinite(seconds):
            return seconds
    raise InputError('A text message must be {"time": SECONDS}; send frames as binary.')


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
    app.add_middleware(Guard, token=token)
    app.post("/v1/segment", responses=RESPONSES, openapi_extra={"requestBody": IMAGE_BODY})(
        service.segment
    )
    app.websocket("/v1/stream")(service.stream)

    @app.get("/health")
    async def health() -> Health:
        return state

    @app.get("/metrics")
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app
