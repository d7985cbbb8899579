"""The drill's own Postgres, Redis and `turnmark serve`, and a lead who watches them."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx
import psutil
import psycopg
from psycopg.rows import dict_row

from bench.drill.chats import PRIVATE_DOMAIN, Chat, as_file
from bench.drill.disks import mount_disks
from bench.drill.evidence import Ledger
from tests.factories.browser import Lead
from tests.stack import Postgres, Redis, Server, wait_until

Row = dict[str, Any]
UNFINISHED = ("queued", "running")
# The longest that any one thing may take to come back.
PATIENCE = 180


class Missed(Exception):
    """The job ended before it could be caught in the stage that was wanted."""


class Site:
    def __init__(self, stack: ExitStack, *, may_mount: bool, **variables: object) -> None:
        self.ledger = Ledger()
        self.postgres = stack.enter_context(Postgres(durable=True))
        _keep_rows_out_of_the_log(self.postgres)
        self.redis = stack.enter_context(Redis())
        self.database_url = self.postgres.new_database("drill")
        self.server = Server(DATABASE_URL=self.database_url, REDIS_URL=self.redis.url, **variables)
        stack.callback(self.server.close)
        self.disks = mount_disks(self.server.data, stack) if may_mount else []
        if not self.disks:
            # Under a limit on file size, Python 3.11 would leave cut-off bytecode in the checkout.
            self.server.env["PYTHONDONTWRITEBYTECODE"] = "1"
        stack.callback(self.server.stop)
        server = self.server.launch()
        wait_until(lambda: server.process.poll() is not None or server.answers(), "it serves", PATIENCE)
        self.lead = stack.enter_context(Lead(server.wait_until_ready(), "drill@example.org"))
        self.lead.api.event_hooks["response"] = [self._look_for_private_text]
        self.project = self.lead.post("projects/", json={"name": "Drill"})["id"]
        # By job: what must not be served until it is done.
        self._awaited: dict[int, str] = {}

    def _look_for_private_text(self, response: httpx.Response) -> None:
        if PRIVATE_DOMAIN.encode() in response.read():
            self.ledger.unmasked_replies.append(response.url.path)

    # Work for the jobs

    def send_file(self, chats: list[Chat]) -> httpx.Response:
        fields = {"project": self.project, "name": f"Chats {len(self.ledger.imports)}", "masking": "patterns"}
        return self.lead.api.post("datasets/", data=fields, files={"file": ("chats.jsonl", as_file(chats))})

    def start_import(self, chats: list[Chat]) -> Row:
        dataset = self.send_file(chats).raise_for_status().json()
        self.ledger.imports[dataset["id"]] = chats
        self._awaited[dataset["job"]] = f"datasets/{dataset['id']}/conversations/"
        return dataset

    def start_export(self, **what: object) -> Row:
        export = self.lead.post("exports/", json={"format": "jsonl", **what})
        self._awaited[export["job"]] = f"exports/{export['id']}/file/"
        return export

    def start_release(self, **what: object) -> Row:
        about = {"name": "Drill", "authors": ["The drill"], "licence": "CC-BY-4.0"}
        release = self.lead.post("releases/", json=about | what)
        self._awaited[release["job"]] = f"releases/{release['id']}/file/"
        return release

    # Watching them

    def rows(self, query: str, *values: object) -> list[Row]:
        with self.connect() as connection:
            return connection.execute(query.encode(), values).fetchall()

    def connect(self) -> psycopg.Connection[Row]:
        return psycopg.connect(self.database_url, row_factory=dict_row)

    def job(self, job: int) -> Row:
        return self.rows("SELECT * FROM jobs_job WHERE id = %s", job)[0]

    def look(self, job: int) -> Row:
        """Asks for the job's result as an impatient lead would, and then gives its row."""
        response = self.lead.api.get(path := self._awaited[job])
        row = self.job(job)
        is_served = response.is_success and (path.endswith("file/") or response.json()["results"])
        if is_served and row["state"] != "done":
            self.ledger.served_early.append(path)
        return row

    def wait_for(self, job: int, condition: Callable[[Row], bool] = lambda row: False) -> None:
        """Until the job has ended, or its row meets the condition."""

        def is_there() -> bool:
            row = self.look(job)
            if row["state"] in UNFINISHED and not condition(row):
                time.sleep(0.1)
                return False
            return True

        wait_until(is_there, f"job {job} goes on", PATIENCE)

    @contextmanager
    def caught(self, job: int, query: str) -> Iterator[Row]:
        """Holds the job still once `query` gives a row, by keeping the lock that its next write needs.

        So the fault lands in the same stage on a fast machine and on a busy one.
        """
        deadline = time.monotonic() + PATIENCE
        connection = self.connect()
        try:
            while time.monotonic() < deadline:
                if found := connection.execute(query.encode(), {"job": job}).fetchone():
                    yield found
                    return
                state = connection.execute("SELECT state FROM jobs_job WHERE id = %s", [job]).fetchall()
                connection.rollback()
                if state[0]["state"] not in UNFINISHED:
                    break
                time.sleep(0.005)
            raise Missed(f"Job {job} was never seen in the stage that the drill waited for.")
        finally:
            connection.close()

    # Their processes

    def parts(self, name: str) -> list[psutil.Process]:
        """The children of `serve` that are web, bulk, quick, chat or beat."""

        def find() -> list[psutil.Process]:
            with suppress(psutil.NoSuchProcess):
                children = psutil.Process(self.server.process.pid).children()
                return [each for each in children if each.name() == f"turnmark-{name}" and _is_alive(each)]
            return []

        return wait_until(find, f"there is a {name} process", PATIENCE)


def _keep_rows_out_of_the_log(postgres: Postgres) -> None:
    """As docker-compose.yml does."""
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("ALTER SYSTEM SET log_min_error_statement = panic")
        connection.execute("ALTER SYSTEM SET log_error_verbosity = terse")
        connection.execute("SELECT pg_reload_conf()")


def kill(*processes: psutil.Process) -> None:
    """SIGKILL. It returns once they are all dead."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: not any(map(_is_alive, processes)), "the processes are dead")


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
