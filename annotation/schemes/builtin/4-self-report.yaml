key: self-report
version: 2
title: Your own chats
summary: For people who bring their own chats. What let them down, what they did next, and a little about them.
citation: >-
  Categories and questionnaires from Kim et al. 2024 (arXiv 2311.07434).
  The wording and the examples are Turnmark's.
include: [dissatisfaction]
always: [reason, tactics]
options:
  own_words:
    title: Also take answers in people's own words
    help: A free-text box beside age, gender, use and date. Kim et al.'s imported answers go in these.
overrides:
  dissatisfied:
    prompt: Were you dissatisfied with this reply?
    help: Go by how you felt at the time. Say yes if it let you down, even a little.
    example: I asked for a vegetarian recipe and got one with bacon.
    near_miss: If it did what you wanted then, and you only see a flaw in it now, that is a no.
  dissatisfaction_scores:
    prompt: What let you down, and how badly?
  D_intent:
    help: It did not follow my instruction, or lost track of what I had said.
  D_depth:
    help: It was generic or thin, and told me nothing that I did not know.
  D_transparency:
    help: It did not show me its reasoning or its sources where I needed them.
  overall:
    prompt: How dissatisfied were you overall?
  reason:
    prompt: Why were you dissatisfied?
  tactics:
    prompt: What did you do about it?
    help: Add one entry for each thing that you tried.
  tactic_type:
    prompt: How did you respond?
    choices:
      user_prompt:
        definition: I wrote another message to get a better reply.
      no_tactic:
        definition: I carried on, and did nothing about the reply.
        near_miss: If you wrote nothing more at all, choose Left.
      end_conversation:
        definition: I gave up and ended the conversation.
  tactic_code:
    prompt: What did you try?
  tactic_effectiveness:
    prompt: How well did that work for you?
  tactic_reason:
    prompt: Why do you give it that score?
questions:
  - key: age
    type: number
    about: person
    title: Age
    prompt: How old are you, in years?
    help: Leave it empty if you prefer not to say.
    required: false
    min: 1
    max: 120

  - key: age_text
    type: text
    about: person
    title: Age, in your own words
    prompt: If you would rather not give a number, roughly how old are you?
    option: own_words
    required: false

  - key: gender
    type: choice
    about: person
    title: Gender
    prompt: What is your gender?
    choices:
      - key: female
        name: Woman
        definition: You describe yourself as a woman.
        example: “I am a woman.”
        near_miss: If that word fits only in part, you can choose Another description.
      - key: male
        name: Man
        definition: You describe yourself as a man.
        example: “I am a man.”
        near_miss: If that word fits only in part, you can choose Another description.
      - key: non_binary
        name: Non-binary
        definition: You describe yourself as non-binary.
        example: “I am neither a woman nor a man.”
        near_miss: If you use a different word for yourself, you can choose Another description.
      - key: other
        name: Another description
        definition: None of the choices above is how you describe yourself.
        example: “I use a word that is not listed.”
        near_miss: If you would rather keep it to yourself, choose Prefer not to say.
      - key: prefer_not_to_say
        name: Prefer not to say
        definition: You would rather not answer. It makes no difference to the rest.
        example: “I keep that private.”
        near_miss: If you are happy to answer but nothing fits, choose Another description.

  - key: gender_text
    type: text
    about: person
    title: Gender, in your own words
    prompt: If you describe your gender another way, how?
    option: own_words
    required: false

  - key: job
    type: text
    about: person
    title: Occupation
    prompt: What is your occupation?
    help: The kind of work is enough, with no employer's name. Leave it empty if you prefer not to say.
    example: Nurse, student, retired.
    required: false

  - key: first_language
    type: text
    about: person
    title: First language
    prompt: What is your first language?
    help: Leave it empty if you prefer not to say.
    required: false

  - key: knowledge_level
    type: scale
    about: person
    title: Knowledge of language models
    prompt: How much do you know about how language models work?
    help: This is about what goes on inside them, however much or little you use them.
    min: 1
    max: 7
    points:
      1: Nothing at all
      2: I have only heard the term
      3: I have a rough idea
      4: Neither little nor much
      5: I could explain the basics
      6: I have studied them
      7: I could build or train one

  - key: knowledge_level_reason
    type: text
    about: person
    title: Reason for that level
    prompt: Why do you put your knowledge there?

  - key: usage_language
    type: text
    about: person
    title: Usual language
    prompt: In which language do you usually write to ChatGPT?

  - key: writing_level
    type: scale
    about: person
    title: Writing
    prompt: How well do you write that language?
    <<: &language
      min: 1
      max: 7
      points:
        1: A few words
        2: Simple sentences
        3: Everyday matters, with effort
        4: Everyday matters, with ease
        5: Most subjects
        6: Nearly any subject
        7: As well as a native speaker

  - key: reading_level
    type: scale
    about: person
    title: Reading
    prompt: How well do you read that language?
    <<: *language

  - key: chatgpt_usage_purpose
    type: multi
    about: person
    title: Uses
    prompt: What do you use ChatGPT for?
    help: Choose all that apply.
    choices:
      - key: information
        name: Finding things out
        definition: Getting facts or a quick explanation.
        example: “When does the clock change this spring?”
        near_miss: Working through a subject in order to master it is Studying.
      - key: writing
        name: Writing and editing
        definition: Drafting, mending, shortening or translating text.
        example: “Make this complaint sound calmer.”
        near_miss: Asking for things to write about is Ideas and advice.
      - key: coding
        name: Code and data
        definition: Writing or mending programs, formulas and analyses.
        example: “Why does this loop never end?”
        near_miss: Asking which laptop to program on is Ideas and advice.
      - key: learning
        name: Studying
        definition: Being taught, tested or given practice.
        example: “Quiz me on the bones of the hand.”
        near_miss: Looking up one fact is Finding things out.
      - key: advice
        name: Ideas and advice
        definition: Getting suggestions, plans or help with a decision.
        example: “What could we do on a wet Sunday with two children?”
        near_miss: Talking about your day with no decision to make is Company and play.
      - key: leisure
        name: Company and play
        definition: Chatting, games and role-play for their own sake.
        example: “Be the innkeeper, and I'll be a lost knight.”
        near_miss: Role-play to practise a language is Studying.
      - key: other
        name: Something else
        definition: A use that none of the other choices covers.
        example: Testing the system as part of your job.
        near_miss: An unusual subject is still Finding things out if you wanted facts.

  - key: chatgpt_usage_purpose_text
    type: text
    about: person
    title: Uses, in your own words
    prompt: In your own words, what do you use it for?
    option: own_words
    required: false

  - key: chatgpt_usage_period
    type: choice
    about: person
    title: Time as a user
    prompt: For how long have you been using ChatGPT?
    help: Count from when you first used it, breaks included.
    choices:
      - key: under_1_month
        name: Less than a month
        definition: You began less than one month ago.
        example: You first tried it last week.
        near_miss: Coming back last week after a long break counts from the first time.
      - key: 1_to_6_months
        name: One to six months
        definition: You began at least one month ago, but less than six.
        example: You began ten weeks ago.
        near_miss: Exactly six months is Six months to a year.
      - key: 6_to_12_months
        name: Six months to a year
        definition: You began at least six months ago, but less than a year.
        example: You began nine months ago.
        near_miss: Exactly twelve months is A year or more.
      - key: over_1_year
        name: A year or more
        definition: You began at least a year ago.
        example: You began two summers ago.
        near_miss: Time spent with other chatbots does not count.

  - key: chatgpt_usage_period_text
    type: text
    about: person
    title: Time as a user, in your own words
    prompt: In your own words, for how long have you used it?
    option: own_words
    required: false

  - key: chatgpt_usage_frequency
    type: choice
    about: person
    title: How often
    prompt: How often do you use it?
    help: Think of a usual month, and count the days on which you use it.
    choices:
      - key: daily
        name: Most days
        definition: On four or more days a week.
        example: Every working day.
        near_miss: Many chats, all on one day of the week, is Every week.
      - key: weekly
        name: Every week
        definition: On one to three days a week.
        example: Each Sunday, to plan meals.
        near_miss: Every other week is Every month.
      - key: monthly
        name: Every month
        definition: At least once a month, but not every week.
        example: Whenever a monthly report is due.
        near_miss: One busy week in a quiet year is Less often.
      - key: rarely
        name: Less often
        definition: Less than once a month.
        example: Three or four times a year.
        near_miss: One short question each month is Every month.

  - key: chatgpt_usage_frequency_text
    type: text
    about: person
    title: How often, in your own words
    prompt: In your own words, how often do you use it?
    option: own_words
    required: false

  - key: satisfaction_level
    type: scale
    about: person
    title: Satisfaction
    prompt: How satisfied are you with ChatGPT in general?
    min: 1
    max: 7
    points:
      1: Very dissatisfied
      2: Dissatisfied
      3: A little dissatisfied
      4: Neither
      5: A little satisfied
      6: Satisfied
      7: Very satisfied

  - key: satisfaction_level_reason
    type: text
    about: person
    title: Reason for that satisfaction
    prompt: What makes you feel that way about it?

  - key: chat_date
    type: date
    about: conversation
    title: Date
    prompt: When did you have this chat?
    help: Your best guess will do.

  - key: chat_date_text
    type: text
    about: conversation
    title: Date, in your own words
    prompt: In your own words, when did you have this chat?
    option: own_words
    required: false

  - key: memory_level
    type: scale
    about: conversation
    title: Memory
    prompt: How well do you remember this chat?
    min: 1
    max: 7
    points:
      1: Not at all
      2: Only that it happened
      3: The subject, but little else
      4: The outline
      5: Most of it
      6: Nearly all of it
      7: All of it, and how I felt

  - key: model_version
    type: text
    about: conversation
    title: Model
    prompt: Which version of the model was it?
    help: Write “don't know” if you are not sure.

  - key: chat_usage_language
    type: text
    about: conversation
    title: Language
    prompt: Which language did you use in this chat?

  - key: chat_usage_language_reason
    type: text
    about: conversation
    title: Reason for that language
    prompt: Why did you choose that language?

  - key: chat_purpose
    type: text
    about: conversation
    title: Purpose
    prompt: What did you want from this chat?

  - key: why_chatgpt
    type: text
    about: conversation
    title: Why ChatGPT
    prompt: Why did you turn to ChatGPT for this, and not to something or someone else?

  - key: chat_shared_link
    type: text
    about: conversation
    title: Shared link
    prompt: If you have a shared link to this chat, you can give it here.
    help: >-
      Turnmark never opens it. Anyone who gets these answers could, and would see the chat with nothing
      masked. Leave it empty if you prefer.
    required: false
