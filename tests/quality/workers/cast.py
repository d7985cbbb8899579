from annotation.labelling.assignments import leases
from tests.quality.workers.crowd import submit_timed
from tests.workbench.cast import crd_answers, fresh


def label(worker, motive="convo", seconds=20):
    """Labels the worker's next item. Gives its assignment."""
    assignment = leases.claim(fresh(worker))
    answers = crd_answers(assignment.item.conversation.turn_count, motive)
    submit_timed(assignment, answers, seconds)
    # The page has claimed the next, which these tests leave to others.
    for held in worker.assignments.filter(state="active"):
        leases.set_aside(held)
    return assignment
