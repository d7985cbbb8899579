"""One request by the official `openai` client, through the guard on outbound addresses."""

from collections.abc import Generator, Iterator
from typing import Any, cast

import httpx
from django.utils.translation import gettext as _

from annotation.llm.endpoints.failures import ModelFailure, broken, failure_of, unreadable
from annotation.models.llm import Endpoint
from common import encryption, outbound
from common.refusal import Refusal

LONGEST_CALL = 600
LONGEST_CONNECT = 15
LARGEST_ANSWER = 16 * 2**20


class Rejected(Exception):
    """The server's own error, which may quote the chat or the key."""

    def __init__(self, failure: ModelFailure, said: Any) -> None:
        super().__init__(failure.kind)
        self.failure, self.said = failure, said


def completions_url(base_url: str) -> str:
    """Providers give their address as a bare host, with `/v1` or the like, or in full."""
    url = httpx.URL(base_url)
    path = url.path.rstrip("/").removesuffix("/chat/completions") if url.path.strip("/") else "/v1"
    return str(url.copy_with(path=f"{path}/chat/completions"))


def answers(endpoint: Endpoint, body: dict[str, Any], timeout: float) -> Generator[Any, None, None]:
    """Yields the whole completion, or each chunk of a streamed one.

    They are plain JSON: other servers stray from OpenAI's types, and building those costs much for each word.
    """
    # Here, because it takes a second and 20 MB that most processes never need.
    import openai

    try:
        url = completions_url(endpoint.base_url)
        with _guarded(endpoint, timeout) as http:
            waits = openai.Timeout(timeout, connect=min(timeout, LONGEST_CONNECT))
            client = openai.OpenAI(
                api_key="unused", base_url=url, max_retries=0, timeout=waits, http_client=cast(Any, http)
            )
            chunks = client.post(
                url, body=body, cast_to=object, stream=True, stream_cls=openai.Stream[object]
            )
            # Some servers answer whole when asked to stream.
            if body.get("stream") and "json" not in chunks.response.headers.get("content-type", ""):
                yield from _to_the_end(chunks)
            elif not chunks.response.read():
                raise broken()
            else:
                yield chunks.response.json()
    except openai.APIStatusError as error:
        raise Rejected(
            failure_of(error.status_code, error.body, error.response.headers), error.body
        ) from None
    except (openai.APIConnectionError, httpx.HTTPError) as error:
        raise _lost(error.__cause__ if isinstance(error, openai.APIError) else error) from None
    except openai.APIError as error:
        raise failure_of(None, error.body, {}) from None
    except ModelFailure:
        raise
    except Refusal as refusal:
        raise ModelFailure(str(refusal)) from None
    except (ValueError, RecursionError):
        raise unreadable() from None


def _to_the_end(chunks: Any) -> Iterator[Any]:
    """The client stops reading at [DONE], and does not mind a stream that ends without it."""
    yield from chunks
    if chunks.response.extensions.get("was_read_to_the_end"):
        raise broken()


def _lost(cause: BaseException | None) -> ModelFailure:
    if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
        return ModelFailure(_("The model's server cannot be reached."), kind="unreachable")
    if isinstance(cause, httpx.TimeoutException):
        return ModelFailure(_("The model took too long to answer."), kind="timeout")
    return broken()


def _guarded(endpoint: Endpoint, timeout: float) -> httpx.Client:
    key = (
        {"Authorization": f"Bearer {encryption.decrypt(endpoint.sealed_key)}"} if endpoint.sealed_key else {}
    )

    def set_headers(request: httpx.Request) -> None:
        # All of them, since the client adds keys, accounts and headers that it finds in the environment.
        request.headers = httpx.Headers(
            {
                "Host": request.url.netloc.decode(),
                "Content-Length": str(len(request.content)),
                "Content-Type": "application/json",
                "Accept-Encoding": "identity",
                "User-Agent": "Turnmark",
                **key,
            }
        )

    hooks = {"request": [set_headers], "response": [_limit_size]}
    return outbound.client(timeout=timeout, within=LONGEST_CALL, event_hooks=hooks)


def _limit_size(response: httpx.Response) -> None:
    """The client reads every body through `iter_bytes`, which is also where it is decompressed."""
    unlimited = response.iter_bytes

    def limited(chunk_size: int | None = None) -> Iterator[bytes]:
        size = 0
        for chunk in unlimited(chunk_size):
            size += len(chunk)
            if size > LARGEST_ANSWER:
                raise unreadable()
            yield chunk
        response.extensions["was_read_to_the_end"] = True

    response.iter_bytes = limited  # type: ignore[method-assign]
