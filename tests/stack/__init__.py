"""Real servers for tests and benchmarks. Only `fixtures` imports pytest."""

from tests.stack.server import Server
from tests.stack.services import Postgres, Redis, find_chromium, free_port, wait_until

__all__ = ["Postgres", "Redis", "Server", "find_chromium", "free_port", "wait_until"]
