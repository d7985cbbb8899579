"""What holds for every response: compressed where it helps, and kept out of caches."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.middleware.common import CommonMiddleware
from django.middleware.gzip import GZipMiddleware


class SlashMiddleware(CommonMiddleware):
    def should_redirect_with_slash(self, request: HttpRequest) -> bool:
        # A redirect would drop the body. The 404 says what is missing.
        return request.method in ("GET", "HEAD") and super().should_redirect_with_slash(request)


class CompressPagesMiddleware(GZipMiddleware):
    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        # A download keeps its bytes, or its ETag and ranges would not match the file.
        if response.streaming:
            return response
        return super().process_response(request, response)


def no_store(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """Chats must not stay in the disk cache of a worker's browser or of a proxy."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Cache-Control", "private, no-store")
        return response

    return middleware
