"""What must hold after the faults. Each check yields a sentence for everything that is wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from bench.drill.chats import CHAT_WORD, PRIVATE_DOMAIN, without_addresses
from bench.drill.evidence import Evidence

# What a lead can do about a full disk.
ADVICE = "Free some space"


def answers_are_stored_once(seen: Evidence) -> Iterator[str]:
    if not seen.ledger.submitted:
        yield "No submit was acknowledged."
    stored = defaultdict(list)
    for annotation in seen.annotations:
        stored[annotation.assignment].append(annotation.answers)
    for assignment, answers in seen.ledger.submitted.items():
        found = stored.pop(assignment, [])
        if len(found) != 1:
            yield f"The submit of {assignment} is stored {len(found)} times."
        elif found != [answers]:
            yield f"The submit of {assignment} is stored with other values."
    # Every worker retries until it hears back, so nothing may be stored that was not acknowledged.
    yield from (f"{assignment} has answers that nobody submitted." for assignment in stored)


def drafts_and_skips_are_kept(seen: Evidence) -> Iterator[str]:
    if not seen.ledger.drafts:
        yield "No draft was left to check."
    for assignment, answers in seen.ledger.drafts.items():
        if seen.drafts.get(assignment) != answers:
            yield f"The last acknowledged draft of {assignment} is not the stored one."
    yield from (f"The skip of {each} is stored wrongly." for each in seen.ledger.skipped ^ seen.skipped)


def no_item_has_too_many_raters(seen: Evidence) -> Iterator[str]:
    for item, count in Counter(annotation.item for annotation in seen.annotations).items():
        if count > seen.raters:
            yield f"Item {item} has {count} raters."


def jobs_end_with_a_reason(seen: Evidence) -> Iterator[str]:
    """Only the full disk excuses a failure. After any other fault a job must finish by itself."""
    for job in seen.jobs:
        if job["id"] in seen.ledger.starved_jobs:
            is_right = job["state"] == "failed" and ADVICE in job["error"]
        else:
            is_right = job["state"] == "done"
        if not is_right:
            yield f"Job {job['id']} ({job['kind']}) is {job['state']}. {job['error']}".strip()


def failed_requests_say_what_to_do(seen: Evidence) -> Iterator[str]:
    for failure, count in Counter(seen.ledger.failures).items():
        if failure.status and not (failure.status == 503 and failure.retry_after):
            yield f"{count} requests got a {failure.status}, and not a 503 with Retry-After."
    for status, words in seen.ledger.starved_uploads:
        if ADVICE not in words:
            yield f"An upload to the full disk got a {status}: {words}"


def imports_are_whole_and_masked(seen: Evidence) -> Iterator[str]:
    for dataset, sent in seen.ledger.imports.items():
        served = seen.datasets[dataset]
        if sorted(map(without_addresses, served)) != sorted(map(without_addresses, sent)):
            yield f"Dataset {dataset} does not have each conversation once, as it was sent."
        if (rows := seen.conversation_rows[dataset]) != len(sent):
            yield f"Dataset {dataset} has {rows} rows for {len(sent)} conversations."
        if any(PRIVATE_DOMAIN in text for _name, texts in served for text in texts):
            yield f"Dataset {dataset} is not wholly masked."
    yield from (f"{path} served unmasked text." for path in set(seen.ledger.unmasked_replies))


def exports_equal_undisturbed_ones(seen: Evidence) -> Iterator[str]:
    for export, twin in seen.ledger.twins.items():
        received = seen.exports[export].received
        if not received or received != seen.exports[twin].received:
            yield f"Export {export} differs from the undisturbed export {twin}."


def no_file_is_half_written(seen: Evidence) -> Iterator[str]:
    yield from (f"{path} was served before its job was done." for path in set(seen.ledger.served_early))
    for kind, downloads in (("Export", seen.exports), ("Release", seen.releases)):
        for number, download in downloads.items():
            if download.is_finished and not (download.received and download.received == download.promised):
                yield f"{kind} {number} is not served whole."
            elif download.received and not download.is_finished:
                yield f"{kind} {number} is served though it was never finished."
    yield from (f"{name} was left behind." for name in seen.files_on_disk - seen.files_in_use)


def labelling_needs_no_redis(seen: Evidence) -> Iterator[str]:
    if not seen.ledger.submits_without_redis:
        yield "No submit was acknowledged while Redis was down."


def logs_hold_no_chat_text(seen: Evidence) -> Iterator[str]:
    for name, log in seen.logs.items():
        if CHAT_WORD in log or PRIVATE_DOMAIN in log:
            yield f"The log of {name} holds chat text."


CHECKS = (
    answers_are_stored_once,
    drafts_and_skips_are_kept,
    no_item_has_too_many_raters,
    jobs_end_with_a_reason,
    failed_requests_say_what_to_do,
    imports_are_whole_and_masked,
    exports_equal_undisturbed_ones,
    no_file_is_half_written,
    labelling_needs_no_redis,
    logs_hold_no_chat_text,
)


def judge(seen: Evidence) -> dict[str, list[str]]:
    return {check.__name__: list(check(seen)) for check in CHECKS}
