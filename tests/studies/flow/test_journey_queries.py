"""A crowd arrives within seconds, so each query of an arrival counts. bench/arrivals.py has the timing."""

from tests.factories.studies import Worker, make_study


def test_an_arrival_takes_few_queries(project, django_assert_max_num_queries):
    study = make_study(project, platform="prolific", quota_turns=2, places=3)
    worker = Worker(study, PROLIFIC_PID="a" * 24, SESSION_ID="one")
    with django_assert_max_num_queries(13):
        assert "Begin" in worker.client.get(worker.link).text
    with django_assert_max_num_queries(19):
        worker.arrive()
    with django_assert_max_num_queries(7):
        assert "Start labelling" in worker.client.get(worker.response.url).text
