from annotation.models.studies import PlatformIdentity
from tests.support.routes import World, all_routes

PID, SESSION = "5f8d0d55b54764421b7156c3", "64a1f0c2e9d83b7a5c41d9e7"


def test_a_studys_real_ids_are_for_leads_only(project, lead, reviewer, reader, page_as, api_as):
    world = World(project, lead)
    participation = world.participation
    participation.submission_id = SESSION
    participation.save()
    participation.study.platform = "prolific"
    participation.study.save()
    PlatformIdentity.objects.create(
        project=project, platform="prolific", participant_id=PID, annotator=participation.enrolment.annotator
    )

    def showing(user):
        page, api = page_as(user), api_as(user)
        for name, path in all_routes():
            if any(
                part in path for part in ("batches/", "exports/", "projects/", "participations/", "workers/")
            ):
                response = (api if name.startswith("api:") else page).get(world.address(name, path))
                body = response.getvalue()
                if PID.encode() in body or SESSION.encode() in body:
                    yield name

    assert next(showing(lead), None)
    assert [*showing(reviewer), *showing(reader)] == []
