from typing import Any

from rest_framework.request import Request
from rest_framework.views import APIView


class SendsFile(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # No renderer offers the file's media type, and a client may well ask for it.
        return super().perform_content_negotiation(request, force=True)
