"""The TURNMARK_S3_ variables, as options for `datasets.stores.bucket`."""

import os
import re

from django.core.exceptions import ImproperlyConfigured

_NAMES = ("BUCKET", "PREFIX", "URL", "REGION", "ACCESS_KEY", "SECRET_KEY")


def bucket_options() -> dict[str, str | None]:
    """Empty if files stay on the disk."""
    given = [os.environ.get(f"TURNMARK_S3_{name}", "").strip() for name in _NAMES]
    if not any(given):
        return {}
    bucket, prefix, url, region, access_key, secret_key = given
    if not re.fullmatch(r"[\w.-]{3,255}", bucket, re.ASCII):
        raise ImproperlyConfigured("TURNMARK_S3_BUCKET must be a bucket's name, such as turnmark-files.")
    if not re.fullmatch(r"(\w[\w.-]*(/\w[\w.-]*)*)?", prefix.strip("/"), re.ASCII):
        raise ImproperlyConfigured("TURNMARK_S3_PREFIX must be like studies/turnmark.")
    if url and not re.fullmatch(r"https?://([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?/?", url):
        raise ImproperlyConfigured("TURNMARK_S3_URL must be like https://s3.example.org, with no path.")
    if not re.fullmatch(r"[A-Za-z0-9-]*", region):
        raise ImproperlyConfigured("TURNMARK_S3_REGION must be like eu-west-2.")
    # With no keys boto3 finds the machine's own, which are for Amazon and must go to nobody else.
    if (url or access_key or secret_key) and not (access_key and secret_key):
        raise ImproperlyConfigured("Set both TURNMARK_S3_ACCESS_KEY and TURNMARK_S3_SECRET_KEY.")
    return {
        "bucket_name": bucket,
        "location": prefix.strip("/"),
        "endpoint_url": url.rstrip("/") or None,
        "region_name": region or None,
        "access_key": access_key,
        "secret_key": secret_key,
    }
