"""JSON bodies in and out. The limit on a request holds after decompression too."""

import gzip
import json
import zlib
from io import BytesIO
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from observer.model.errors import InputError

MAX_BODY_BYTES = 64 * 2**20
_QUICK_BYTES = 8_192  # up to here, a hop to another thread costs more than the decoding


class Answer(JSONResponse):
    """In ASCII: an answer may quote a request, whose JSON can hold text that UTF-8 cannot."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


async def read_body(request: Request, limit: int) -> bytes:
    announced = request.headers.get("content-length", "")
    if announced.isdecimal() and float(announced) > limit:
        raise _too_large(limit)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise _too_large(limit)
    except ClientDisconnect:
        raise InputError("the request was cut short") from None
    return bytes(body)


async def read_json(request: Request, if_empty: Any = None) -> Any:
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise HTTPException(415, "the only Content-Encoding that is understood is gzip")
    body = await read_body(request, MAX_BODY_BYTES)
    if not body and if_empty is not None:
        return if_empty
    if len(body) <= _QUICK_BYTES:
        return _decode(body, "gzip" in encoding)
    return await run_in_threadpool(_decode, body, "gzip" in encoding)


def _decode(body: bytes, zipped: bool) -> Any:
    try:
        return json.loads(_gunzip(body) if zipped else body)
    except ValueError as error:
        raise InputError(f"the request's body is not JSON: {error}") from error
    except RecursionError:
        raise InputError("the request's JSON is nested too deeply") from None


def _gunzip(body: bytes) -> bytes:
    plain = bytearray()
    try:
        with gzip.open(BytesIO(body)) as stream:
            while chunk := stream.read(65_536):
                plain += chunk
                if len(plain) > MAX_BODY_BYTES:
                    raise _too_large(MAX_BODY_BYTES, " after gunzip")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the request's body is not whole gzip data: {error}") from error
    return bytes(plain)


def _too_large(limit: int, when: str = "") -> HTTPException:
    return HTTPException(413, f"the request's body is over the limit of {limit:,} bytes{when}")
