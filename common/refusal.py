class Refusal(Exception):
    """A verb will not do what was asked. The message says why, and is safe to show.

    REST answers it with `http_status`, a command with a plain error, and a page beside its form
    (`refusal_shown_on`) or as a message on the page that it returns to (`RefusalMiddleware`).
    """

    http_status = 409
