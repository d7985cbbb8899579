from django import template

from jobs import queue, waiting

register = template.Library()
register.filter(queue.can_cancel)
register.filter(waiting.waiting_for)
register.filter(waiting.time_left)
