"""The rate of a model's run and of a probe, against a stand-in that takes a second a reply."""

import json
import time
from ipaddress import ip_network
from typing import Any

from bench.database import scratch_database
from bench.study import chats, machine

SECONDS_A_REPLY = 1
ONE_AT_A_TIME, TOGETHER, SERVER_TAKES = 10, 240, 6


def main() -> None:
    from django.conf import settings
    from django.core.files.base import ContentFile

    from accounts.models import Project
    from annotation.labelling.batches.creation import create_batch
    from annotation.llm.labels.runs import start_run
    from annotation.llm.probes.services import ProbePlan, start_probe
    from datasets.importing import add_file, create_dataset
    from jobs import queue
    from jobs.models import Job
    from jobs.runner import run_to_end
    from tests.factories.llm import obey
    from tests.stand_ins.models import ModelStandIn

    settings.ALLOW_PRIVATE = [ip_network("127.0.0.1/32")]
    # There is no broker: each job runs here.
    queue.enqueue_job = lambda job: None
    project = Project.objects.create(name="Bench")

    def measure(name: str, replies: int, concurrency: int | None, capacity: int | None = None) -> float:
        dataset = create_dataset(project=project, name=f"{name} {replies}", masking="patterns", actor=None)
        lines = "\n".join(map(json.dumps, chats(replies, 10))).encode()
        add_file(dataset, ContentFile(lines, name="chats.jsonl"), actor=None)
        run_to_end(Job.objects.latest("pk"))
        with ModelStandIn() as server:
            server.delay, server.capacity = SECONDS_A_REPLY, capacity
            endpoint = server.endpoint(project, name=dataset.name, input_price=1, output_price=4)
            work: Any
            if name == "probe":
                plan = ProbePlan(dataset, endpoint, framings=[], samples=5, limit=replies // 5)
                plan.concurrency = concurrency
                work = start_probe(plan, actor=None)
            else:
                server.answer = obey
                batch = create_batch(dataset=dataset, name=name, scheme="crd", actor=None)
                work = start_run(batch, endpoint, spending_cap=100, concurrency=concurrency, actor=None)
            began = time.perf_counter()
            run_to_end(work.job)
            rate = replies / (time.perf_counter() - began)
        work.refresh_from_db()
        assert (work.calls if name == "probe" else work.annotations().count()) == replies
        print(
            f"{name}, up to {work.concurrency} at once: {rate:.2f} a second, {len(server.requests)} requests"
        )
        return rate

    # Or the slow first call, which loads the client, would flatter the ratio.
    measure("warm-up", 1, 1)
    for name in ("run", "probe"):
        alone = measure(name, ONE_AT_A_TIME, 1)
        print(f"  {measure(name, TOGETHER, None) / alone:.1f} times as fast")
    measure(f"run on a server that takes {SERVER_TAKES}", TOGETHER // 2, None, SERVER_TAKES)
    print(machine())


if __name__ == "__main__":
    with scratch_database():
        main()
