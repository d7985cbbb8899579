labelled_by: model
instructions: |
  You will go back over chats that **you** had with an AI, and tell us which replies let you down.

  1. For each reply, say whether you were dissatisfied at the time, even a little.
  2. If you were, pick only the faults that apply, and score each from 1 (a little) to 10 (extremely).
  3. Say why in a sentence, and what you did next. Leave out names and anything else that could identify someone.

  There are also a few questions about you and about each chat. About your own chats there are no wrong answers.
  Any practice or test uses made-up chats, to show what the choices mean: answer as if you had been the person in them.
