key: preference
version: 1
title: Preference between replies
summary: Where a turn has several replies, which one is best, and why?
citation: The wording and the examples are Turnmark's.
questions:
  - key: preference
    type: alternative
    about: turn
    title: Best reply
    prompt: Which reply is best?
    help: >-
      Choose the one that would have served the person best at this point. Their order means nothing.
      Choose a tie if the best are equally good, or all are equally bad.
    example: One reply answers the question correctly, and the other is friendlier but wrong. Choose the first.
    near_miss: Being longer does not make a reply better. If the extra words change nothing, it may be a tie.

  - key: preference_reason
    type: text
    about: turn
    title: Reason
    prompt: Why, in a sentence?
    help: Name the difference that decided it. Others see the replies in another order, so do not go by position or letter.
    example: The one with the table gives the fare, which is what was asked.
    near_miss: “The first is better” does not say why, or which reply is meant.
    needs: alternatives
