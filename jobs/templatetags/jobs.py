from django import template

from jobs import estimates, queue

register = template.Library()
register.filter(queue.can_cancel)
register.filter(estimates.waiting_for)
register.filter(estimates.time_left)
