"""Runs in which the stand-in model labels a batch."""

import json

from annotation.llm.labels.runs import resume_run, start_run
from jobs.runner import run_job
from tests.factories.labelling import fresh


def fitting(schema):
    """The simplest value that a schema allows. Every test turn holds the word "Turn"."""
    if "anyOf" in schema:
        return fitting(schema["anyOf"][0])
    if "enum" in schema:
        return schema["enum"][-1]
    if schema["type"] == "object":
        return {key: fitting(inner) for key, inner in schema["properties"].items()}
    if schema["type"] == "array":
        return [fitting(schema["items"])]
    text = "2024-01-31" if "format" in schema else "Turn"
    return {"string": text, "boolean": True, "integer": schema.get("maximum"), "null": None}[schema["type"]]


def obey(body):
    return json.dumps(fitting(body["response_format"]["json_schema"]["schema"]))


def label(server, batch, endpoint=None, spending_cap=100, concurrency=1, **settings):
    endpoint = endpoint or server.endpoint(batch.project)
    run = start_run(
        batch, endpoint, spending_cap=spending_cap, concurrency=concurrency, actor=None, **settings
    )
    run_job(run.job_id)
    return fresh(run)


def resume(run, **settings):
    resume_run(run, actor=None, **settings)
    run_job(run.job_id)
    return fresh(run)
