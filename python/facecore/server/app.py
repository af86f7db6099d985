"""The whole application, and running it."""

import contextlib
import socket
from collections.abc import AsyncIterator
from importlib import resources
from pathlib import Path

import anyio.to_thread
import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from facecore._native import __version__
from facecore._util.threads import get_num_threads
from facecore.gallery import Gallery
from facecore.library import Library
from facecore.server import collection, groups, recognition
from facecore.server.errors import INVALID, Answer, Refusal
from facecore.server.guard import Guard, Keys

_API = "/api/v1"
_FILES = {"index.html": "text/html", "style.css": "text/css"} | dict.fromkeys(
    ("main.js", "common.js", "people.js", "trying.js", "library.js"), "text/javascript"
)


def make_app(
    gallery: Gallery, keys: Keys, library: Library | None = None, live: bool | float = False
) -> FastAPI:
    # FastAPI's own pages of documentation load scripts from outside.
    app = FastAPI(
        title="facecore",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_with_few_threads,
    )
    routers = [recognition.routes(gallery, live), collection.subject_routes(gallery)]
    routers += [collection.photo_routes(gallery), _status(library is not None)]
    for router in routers + ([] if library is None else [groups.routes(library)]):
        app.include_router(router, prefix=_API)
    app.include_router(_page(), include_in_schema=False)
    for kind in (
        HTTPException,
        RequestValidationError,
        ClientDisconnect,
        KeyError,
        ValueError,
        OSError,
    ):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guard, keys=keys)
    schema, key = app.openapi(), {"type": "apiKey", "in": "header", "name": "x-api-key"}
    schema["components"]["securitySchemes"], schema["security"] = {"key": key}, [{"key": []}]
    return app


def run(app: FastAPI, listening: socket.socket, certificate: Path | None, key: Path | None) -> None:
    """Until a signal, and then until what has begun is done. Addresses hold names: log none."""
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        server_header=False,
        ws="none",
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    uvicorn.Server(config).run([listening])


@contextlib.asynccontextmanager
async def _with_few_threads(_: FastAPI) -> AsyncIterator[None]:
    """More would only hold more photos at once. The spare ones may wait for the disk."""
    anyio.to_thread.current_default_thread_limiter().total_tokens = get_num_threads() + 2
    yield


def _status(has_library: bool) -> APIRouter:
    router = APIRouter(tags=["status"])

    @router.get("/health")
    async def health() -> Answer:
        """It needs no key."""
        return Answer({"status": "ok"})

    @router.get("/about")
    async def about() -> Answer:
        return Answer({"version": __version__, "library": has_library})

    return router


def _page() -> APIRouter:
    router, folder = APIRouter(), resources.files(__package__) / "page"

    @router.get("/")
    @router.get("/page/{name}")
    async def file(name: str = "index.html") -> Response:
        if name not in _FILES:
            raise Refusal(404, "Not Found")
        return Response((folder / name).read_bytes(), media_type=_FILES[name])

    return router


async def _refuse(_: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            return error.answer()
        case HTTPException():
            return Refusal(error.status_code, error.detail).answer()
        case RequestValidationError():
            first = error.errors()[0]
            return Refusal(400, f"{first['loc'][-1]}: {first['msg']}", INVALID).answer()
        case KeyError():
            return Refusal(404, str(error.args[0])).answer()
        case OSError():
            return Refusal(500, str(error)).answer()
    return Refusal(400, str(error), INVALID).answer()
