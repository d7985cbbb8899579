from django.urls.converters import IntConverter


class IdConverter(IntConverter):
    """`<id:pk>`. A longer number would overflow the database instead of matching nothing."""

    regex = "[0-9]{1,18}"
