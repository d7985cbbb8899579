import logging

from celery import shared_task

from annotation.studies.collections.chat.replies import write_reply

logger = logging.getLogger(__name__)


# Never delivered twice: after a crash, it is the participant who asks again.
@shared_task(name="chat.reply", acks_late=False)
def reply(exchange_id: int, attempt: int) -> None:
    try:
        write_reply(exchange_id, attempt)
    except Exception:
        # Celery's own report of a failure quotes the exception, which may quote a chat.
        logger.exception("Reply %s broke off.", exchange_id)
