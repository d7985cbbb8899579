"""Two web servers and two job servers behind nginx. Each has its own data folder, as on four machines."""

import secrets
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from tests.stack.bucket import Bucket
from tests.stack.nginx import Nginx
from tests.stack.server import Server
from tests.stack.services import Redis, wait_until

PREFIX = "one/study"


@contextmanager
def machines(database_url):
    """All start at once. `shared` has the variables that they have in common."""
    with ExitStack() as stack:
        bucket, nginx = Bucket(), Nginx()
        stack.callback(nginx.close)
        stack.callback(bucket.launch().close)
        redis = stack.enter_context(Redis())
        shared = bucket.variables | {
            "TURNMARK_S3_PREFIX": PREFIX,
            "DATABASE_URL": database_url,
            "REDIS_URL": redis.url,
            "SECRET_KEY": secrets.token_urlsafe(50),
            "TURNMARK_URL": nginx.url,
            "TURNMARK_WEB_WORKERS": 1,
            "TURNMARK_LOG_FORMAT": "json",
            "TURNMARK_LOG_LEVEL": "INFO",
        }
        webs = [Server("--only", "web", **shared) for _ in range(2)]
        workers = [Server("--only", "worker", "--only", "beat", **shared) for _ in range(2)]
        for server in (*webs, *workers):
            stack.callback(server.launch().close)
        stack.callback(_stop_together, [*webs, *workers])
        nginx.upstreams += [web.url for web in webs]
        nginx.start()
        for service in (bucket, *webs):
            service.wait_until_ready()
        for worker in workers:
            _wait_for(worker)
        yield SimpleNamespace(
            webs=webs, workers=workers, bucket=bucket, redis=redis, nginx=nginx, shared=shared
        )


def _wait_for(worker):
    wait_until(lambda: "Turnmark is running" in worker.log or worker.process.poll(), "a job server runs")
    assert worker.process.poll() is None, worker.log


def _stop_together(servers):
    for server in servers:
        server.process.terminate()
