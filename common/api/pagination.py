import re
from typing import Any

from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request

from common.api.validation import refuse_unknown_parameters


class Cursor(CursorPagination):
    ordering = "pk"
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any] | None:
        refuse_unknown_parameters(request, "cursor", "limit")
        if not re.fullmatch("[1-9][0-9]{0,17}", request.query_params.get("limit", "1")):
            raise ValidationError({"limit": ["This must be a whole number, 1 or more."]})
        return super().paginate_queryset(queryset, request, view)

    def decode_cursor(self, request: Request) -> Any:
        foreign = ValidationError({"cursor": ["This is not a cursor of this list. Follow `next`."]})
        try:
            cursor = super().decode_cursor(request)
        except NotFound:
            raise foreign from None
        is_by_id = self.ordering[0].lstrip("-") == "pk"
        if is_by_id and cursor and not re.fullmatch("[0-9a-f-]{36}|[0-9]{1,18}", str(cursor.position or 0)):
            raise foreign
        return cursor
