"""Gathering conversations from participants, through the links, consent and pay of any study."""
