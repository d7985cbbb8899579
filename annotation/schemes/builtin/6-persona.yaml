key: persona
version: 1
title: Keeping to a persona
summary: For personas of a few lines. Does each reply fit the persona, and how good is the conversation?
citation: Dimensions from Chen et al. 2024 (arXiv 2407.11484). The wording and the examples are Turnmark's.
questions:
  - key: persona_relation
    type: choice
    about: assistant
    title: Fit with the persona
    prompt: How does this reply stand to the persona?
    help: >-
      Where no persona is written out, go by what the speaker has said before.
      If a reply both fits one line and goes against another, choose Goes against it.
    choices:
      - key: supports
        name: Bears it out
        definition: States something from the persona, or something that follows from it.
        example: With the line “I work nights”, it says “I'm usually asleep at noon.”
        near_miss: “Night shifts must be hard” shares the subject but says nothing of the speaker, so it is No bearing.
      - key: neutral
        name: No bearing
        definition: Could be said whether or not the persona were true.
        example: With the line “I work nights”, it says “I love a good curry.”
        near_miss: A new fact that cannot be true along with a line is Goes against it.
      - key: contradicts
        name: Goes against it
        definition: Says something that cannot be true if the persona is.
        example: With the line “I work nights”, it says “I'm at my desk from nine to five.”
        near_miss: “I used to work days” can be true as well, so it does not go against it.

  - key: persona_line
    type: persona_line
    about: assistant
    title: Persona line
    prompt: Which line of the persona?
    help: If there are several, choose the one that it touches most directly.
    when: {question: persona_relation, is_not: [neutral]}

  - key: inferred_persona
    type: text
    about: conversation
    title: Inferred persona
    prompt: Who does this speaker seem to be?
    help: No persona is written out, so describe one in a few short sentences, from what the speaker has said.
    example: Lives by the sea. Has a young child. Jokes when embarrassed.
    near_miss: “Talks about the weather” sums up the chat, and does not describe the speaker.
    needs: implicit_persona

  - key: fluency
    type: scale
    about: conversation
    title: Fluency
    prompt: How well formed is the AI's language?
    help: Judge the sentences, whatever they say.
    example: “Me is like of dog walk” in most replies would be a 1.
    near_miss: Slang and chatty fragments that a person might type are not faults.
    points:
      1: Mostly cannot be understood
      2: Many errors, which get in the way
      3: Some errors, but the meaning is plain
      4: A slip or two
      5: Reads smoothly throughout

  - key: engagement
    type: scale
    about: conversation
    title: Engagement
    prompt: How much would you want to keep talking to it?
    example: It picks up on a remark about a trip, asks about it, and adds a story of its own. That is a 5.
    near_miss: Long replies are not engaging if they leave nothing to answer.
    points:
      1: Kills the conversation
      2: Answers, and adds nothing
      3: Interesting now and then
      4: Mostly gives you something to reply to
      5: Draws you in from start to finish

  - key: persona_consistency
    type: scale
    about: conversation
    title: Persona consistency
    prompt: How well does it keep to one persona?
    example: A vegetarian who orders a steak and later mentions going fishing is a 2.
    near_miss: Leaving some lines of the persona unused is not a fault.
    points:
      1: Seems to be someone else altogether
      2: Goes against the persona more than once
      3: Goes against it once, plainly
      4: One doubtful detail
      5: Everything fits

  - key: human_likeness
    type: scale
    about: conversation
    title: Human likeness
    prompt: How much does it sound like a person?
    example: Reciting its persona one line a turn, whatever was asked, is a 2.
    near_miss: A dull or rude speaker can still sound entirely human.
    points:
      1: Plainly a machine throughout
      2: Mostly mechanical
      3: Could be either
      4: Like a person, but for a moment or two
      5: Could not be told from a person
