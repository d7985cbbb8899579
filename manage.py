#!/usr/bin/env python
"""Django's own commands, with Turnmark's settings."""

import sys

from turnmark.bootstrap import prepare

if __name__ == "__main__":
    prepare()
    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)
