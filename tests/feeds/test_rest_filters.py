import base64

from annotation.models import Annotation, Label
from annotation.quality.workers.status import exclude_worker
from annotation.workflows import submit
from datasets.models import WITHHELD, Conversation
from tests.factories.labelling import crd_answers, enrol, fresh, label_next, make_batch


def test_annotations_are_filtered_and_each_comes_once(project, lead, api_as):
    api, batch = api_as(lead), make_batch(project, conversations=1, turns=4, raters=2)
    careful, careless = enrol(batch), enrol(batch)
    submit.submit(fresh(label_next(careful)), crd_answers(4, motive="assist"))
    label_next(careless)
    exclude_worker(careless, actor=None)
    replaced, revised, excluded = Annotation.objects.order_by("pk").values_list("pk", flat=True)
    Label.objects.create(annotation_id=excluded, question="tags", value='["a","bc"]')
    for query, expected in {
        f"batch={batch.pk}&question=motive": [revised, excluded],
        "question=motive&value=assist": [revised],
        "question=naturalness&value=assist": [],
        "question=motive&turn=1": [],
        "value=bc": [excluded],
        "value=b": [],
        "current=false": [replaced],
        f"ids={replaced},{excluded}": [replaced, excluded],
        "counted=true": [revised],
        f"annotator={careless.annotator.pseudonym}&excluded=true": [excluded],
        "before=2001-01-01T00:00Z": [],
    }.items():
        assert [
            each["id"] for each in api.get(f"/api/v1/annotations/?{query}").json()["results"]
        ] == expected, query
    assert api.get(f"/api/v1/annotations/{revised}/").json()["answers"] == crd_answers(4, motive="assist")
    assert [
        len(api.get(f"/api/v1/batches/?scheme=crd&state={s}").json()["results"]) for s in ("open", "draft")
    ] == [1, 0]
    Conversation.objects.update(review=next(iter(WITHHELD)))
    assert api.get("/api/v1/annotations/").json()["results"] == []


def test_every_list_refuses_what_it_does_not_understand(lead, api_as):
    api, cursor = api_as(lead), base64.b64encode(b"p=word").decode()
    for name in ("annotations", "batches", "datasets", "exports", "projects", "tokens"):
        for query in ("stat=open", "limit=many", "limit=1&limit=2", f"cursor={cursor}"):
            reply = api.get(f"/api/v1/{name}/?{query}")
            assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, query.partition("=")[0])
