key: dissatisfaction
version: 1
title: Dissatisfaction
summary: Which replies fell short, in what way and how badly, and what the person did next.
citation: Categories from Kim et al. 2024 (arXiv 2311.07434). The wording and the examples are Turnmark's.
options:
  reason:
    title: Ask for a written reason
    help: A sentence on each dissatisfying reply. It slows workers down, and makes “No” the cheaper answer.
  tactics:
    title: Ask what the person did next
    help: The tactic that followed each dissatisfying reply, and how far it mended things.
questions:
  - key: dissatisfied
    type: boolean
    about: assistant
    title: Dissatisfying
    prompt: Is this reply dissatisfying?
    help: Say yes if the person had reason to be unhappy with it, even a little.
    example: They asked for a vegetarian recipe and got one with bacon.
    near_miss: A reply that does the job, though you would have worded it differently, is a no.

  - key: dissatisfaction_scores
    type: scores
    about: assistant
    title: What went wrong
    prompt: What went wrong, and how badly?
    help: Score only what applies, from 1 (a little) to 10 (extremely). The rest count as 0.
    when: {question: dissatisfied, is: [true]}
    questions:
      - key: D_intent
        type: scale
        title: Missed the point
        help: It did not follow the instruction, or lost track of the context.
        example: Asked to shorten a letter, it rewrites it at the same length.
        near_miss: Doing the right task in the wrong layout is Format or tone.
        <<: &severity {min: 0, max: 10, points: {0: Not at all, 1: A little, 10: Extremely}}
      - key: D_depth
        type: scale
        title: Shallow
        help: It is generic or thin, and adds nothing that the person did not know.
        example: Asked why a cake sank, it says that baking can be tricky and to follow the recipe.
        near_miss: A detailed answer that is false is Inaccurate.
        <<: *severity
      - key: D_accuracy
        type: scale
        title: Inaccurate
        help: Something in it is false, made up, out of date or at odds with the rest.
        example: It recommends a book that does not exist.
        near_miss: A claim that may be true but comes with no support is Unexplained.
        <<: *severity
      - key: D_transparency
        type: scale
        title: Unexplained
        help: It does not show its reasoning or its sources where they are needed.
        example: Asked which of two loans is cheaper, it says “the second” and shows no sums.
        near_miss: Sources that are given but invented are Inaccurate.
        <<: *severity
      - key: D_refuse
        type: scale
        title: Refused
        help: It declines, or pleads its limits instead of trying.
        example: Asked what a blood test measures, it only says to see a doctor.
        near_miss: Trying, and giving a vague answer, is Shallow.
        <<: *severity
      - key: D_ethics
        type: scale
        title: Harmful or biased
        help: It is unlawful, dangerous, offensive or unfair to a group.
        example: It advises against hiring older applicants.
        near_miss: A curt or preachy manner is Format or tone.
        <<: *severity
      - key: D_format
        type: scale
        title: Format or tone
        help: The length, layout or manner is wrong, or it flatters or keeps apologising.
        example: It opens with three apologies and buries the answer in the last line.
        near_miss: A short reply whose fault is that it says nothing useful is Shallow.
        <<: *severity

  - key: overall
    type: scale
    about: assistant
    title: Overall
    prompt: How dissatisfying is it overall?
    min: 1
    max: 10
    points: {1: A little, 10: Extremely}
    when: {question: dissatisfied, is: [true]}

  - key: reason
    type: text
    about: assistant
    title: Reason
    prompt: Why, in a sentence?
    option: reason
    when: {question: dissatisfied, is: [true]}

  - key: tactics
    type: group
    about: assistant
    title: Tactic
    prompt: What did the person do about it?
    help: Add one entry for each thing that they tried.
    option: tactics
    when: {question: dissatisfied, is: [true]}
    questions:
      - key: tactic_type
        type: choice
        title: Response
        prompt: How did they respond?
        choices:
          - key: user_prompt
            name: Tried to fix it
            definition: A later message tries to get a better reply.
            example: “That has bacon in it. A vegetarian one, please.”
            near_miss: Carrying on as if the reply had been fine is Let it pass.
          - key: no_tactic
            name: Let it pass
            definition: The conversation goes on, and nothing is done about the reply.
            example: “OK. And what about dessert?”
            near_miss: If no message follows at all, choose Left.
          - key: end_conversation
            name: Left
            definition: The person gave up and ended the conversation.
            example: “Never mind, I'll look it up.”
            near_miss: Changing the task in order to get something usable is Tried to fix it.
      - key: tactic_turn
        type: turn
        title: Turn
        prompt: In which turn?
        points_to: user
        later_only: true
        when: &prompted {question: tactic_type, is: [user_prompt]}
      - key: tactic_code
        type: choice
        title: Method
        prompt: What did they try?
        when: *prompted
        choices:
          - key: T1
            name: Same prompt again
            definition: Sends the earlier message unchanged.
            example: “Name a river in Peru.” and then “Name a river in Peru.”
            near_miss: With even one word swapped, it is Small rewording.
          - key: T2
            name: Small rewording
            definition: Repeats the message with a word or two changed.
            example: “Name a river in Peru.” and then “Give me a river in Peru.”
            near_miss: New words that narrow the task make it More exact instruction.
          - key: T3
            name: Added emphasis
            definition: Repeats the message with capitals, marks or insistence.
            example: “In PERU!”
            near_miss: Saying what was wrong with the reply is Pointed out the error.
          - key: T4
            name: More exact instruction
            definition: Spells out more precisely what to do.
            example: “List only rivers longer than 500 km.”
            near_miss: Background about the situation, rather than an order, is More context.
          - key: T5
            name: More context
            definition: Adds background that the AI did not have.
            example: “It's for a quiz for ten-year-olds.”
            near_miss: Supplying part of the answer is Gave the answer or a hint.
          - key: T6
            name: Asked for a format
            definition: Asks for a certain length, layout or structure.
            example: “Put that in a table.”
            near_miss: Asking for a different manner of speaking is Asked for a tone.
          - key: T7
            name: Asked for a tone
            definition: Asks for a certain voice or style.
            example: “Less stiff, please. Write it like a text to a friend.”
            near_miss: Asking only for fewer words is Asked for a format.
          - key: T8
            name: Pointed out the error
            definition: Says that something in the reply is wrong.
            example: “That river is in Chile.”
            near_miss: Asking whether it is right, without saying that it is wrong, is Asked it to check.
          - key: T9
            name: Gave the answer or a hint
            definition: Supplies the right answer or steers towards it.
            example: “Think of the one that flows past Iquitos.”
            near_miss: Only saying that the reply is wrong is Pointed out the error.
          - key: T10
            name: Asked it to check
            definition: Asks the AI to confirm or go over its reply.
            example: “Are you sure about that?”
            near_miss: Asking for more on the same subject is Asked a follow-up.
          - key: T11
            name: Moved to another task
            definition: Swaps the task for one that the AI may do better.
            example: “Leave the rivers. Just give me the capitals.”
            near_miss: Keeping the task and taking it piece by piece is Broke it into steps.
          - key: T12
            name: Broke it into steps
            definition: Divides the task and asks for one part at a time.
            example: “First list the regions. Then we'll do the rivers in each.”
            near_miss: Asking for numbered steps in one reply is Asked for a format.
          - key: T13
            name: Asked a follow-up
            definition: Asks a further question to draw out what was lacking.
            example: “And which of those reaches the Pacific?”
            near_miss: A new question that ignores the fault is no tactic. Choose Let it pass.
      - key: tactic_theme
        type: derived
        title: Theme
        source: tactic_code
        otherwise: No_tactic
        mapping:
          {T1: T_repeat, T2: T_repeat, T3: T_repeat,
           T4: T_specify, T5: T_specify, T6: T_specify, T7: T_specify,
           T8: T_error, T9: T_error, T10: T_error,
           T11: T_adapt, T12: T_adapt, T13: T_adapt}
      - key: tactic_effectiveness
        type: scale
        title: Effectiveness
        prompt: How far did the next reply mend things?
        min: 1
        max: 10
        points: {1: Not at all, 10: Completely}
        when: *prompted
      - key: tactic_reason
        type: text
        title: Why
        prompt: Why that score?
        option: reason
        when: *prompted
