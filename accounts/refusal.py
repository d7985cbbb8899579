class Refusal(Exception):
    """A verb will not do what was asked. The message says why, and is safe to show.

    REST answers it with `http_status`, and the command line with a plain error. A page shows it beside its form.
    """

    http_status = 409
