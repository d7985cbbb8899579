"""Races between threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection


def at_once(work, arguments):
    gate = threading.Barrier(len(arguments))

    def run(argument):
        try:
            gate.wait()
            return work(argument)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(run, arguments))
