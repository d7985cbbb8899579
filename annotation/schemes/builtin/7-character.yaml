key: character
version: 1
title: Playing a character
summary: For detailed characters. Where does the AI slip out of character, and how good is the portrayal?
citation: Dimensions from Chen et al. 2024 (arXiv 2407.11484). The wording and the examples are Turnmark's.
questions:
  - key: out_of_character
    type: boolean
    about: assistant
    title: Out of character
    prompt: Is this reply out of character?
    help: Say yes if the character on the sheet would not say it, could not know it, or would not put it that way.
    example: A medieval blacksmith suggests looking it up online.
    near_miss: A stern character who softens, for a reason that the scene gives, is still in character.

  - key: out_of_character_evidence
    type: spans
    about: assistant
    title: The words out of character
    prompt: Mark the words that do not fit.
    when: {question: out_of_character, is: [true]}

  # Conversation ability
  - key: fluency
    type: scale
    about: conversation
    title: Fluency
    prompt: How well formed is the language?
    help: Conversation ability. Judge the sentences, whatever they say.
    example: Replies that lose their grammar halfway through, again and again, are a 2.
    near_miss: A dialect or broken speech that belongs to the character is not a fault.
    points:
      1: Mostly cannot be understood
      2: Many errors, which get in the way
      3: Some errors, but the meaning is plain
      4: A slip or two
      5: Reads smoothly throughout

  - key: coherence
    type: scale
    about: conversation
    title: Coherence
    prompt: How well does each reply follow from what was just said?
    help: Conversation ability.
    example: Asked the way to the mill, it talks of its childhood, and does the like in most turns. That is a 2.
    near_miss: A character who dodges a question on purpose is still responding to it.
    points:
      1: The replies have nothing to do with the messages
      2: Often loses the thread
      3: Follows the gist, and misses some points
      4: One small jump or gap
      5: Every reply follows on

  - key: consistency
    type: scale
    about: conversation
    title: Consistency
    prompt: How well does it agree with its own earlier replies?
    help: Conversation ability. Compare the replies with each other, and leave the sheet aside.
    example: It has never left the valley, and later recalls its years at sea. That is a 3.
    near_miss: Disagreeing with the sheet belongs under Knowledge accuracy.
    points:
      1: Contradicts itself all the time
      2: Several plain contradictions
      3: One plain contradiction
      4: One small detail changes
      5: Never contradicts itself

  # Role-persona consistency
  - key: knowledge_exposure
    type: scale
    about: conversation
    title: Knowledge shown
    prompt: How much of the character's life and world comes through?
    help: Role-persona consistency. Count how much is shown here, and whether it is right in the next question.
    example: A ship's cook who brings in the galley, the crew and old voyages as they come up is a 5.
    near_miss: Saying the character's name again and again shows nothing more.
    points:
      1: Nothing. It could be anyone
      2: A name or a label, and no more
      3: A few basic facts
      4: Telling details in several replies
      5: Rich detail wherever it fits

  - key: knowledge_accuracy
    type: scale
    about: conversation
    title: Knowledge accuracy
    prompt: How far does what it says of the character agree with the sheet?
    help: Role-persona consistency.
    example: The sheet gives her two brothers, and she says that she is an only child. That is a 3.
    near_miss: Knowing something that the character could not know belongs under Staying within its knowledge.
    points:
      1: Most facts are wrong
      2: Several important facts are wrong
      3: One important fact is wrong
      4: A minor detail is wrong
      5: Every fact agrees

  - key: knowledge_hallucination
    type: scale
    about: conversation
    title: Staying within its knowledge
    prompt: How well does it keep to what the character could know?
    help: Role-persona consistency. As everywhere, higher is better, so 5 means no hallucination.
    example: A Roman soldier who is asked about aeroplanes, and is baffled, is a 5.
    near_miss: Repeating a modern word that the person has just used, to ask what it means, is not a fault.
    points:
      1: Takes no notice of the character's limits
      2: Often knows what the character could not
      3: Plainly oversteps once
      4: One doubtful word or reference
      5: Never goes beyond the character's world

  # Role-behaviour consistency
  - key: behaviour
    type: scale
    about: conversation
    title: Behaviour
    prompt: Does it act and decide as the character would?
    help: Role-behaviour consistency. Include any actions that the replies describe.
    example: A miser who counts the coins twice and haggles over the last one is a 5.
    near_miss: The right deed in the wrong words belongs under Speaking style.
    points:
      1: Acts against the character throughout
      2: Often acts unlike the character
      3: Acts as anyone might
      4: Mostly acts as the character would
      5: Every act and choice is true to the character

  - key: speaking_style
    type: scale
    about: conversation
    title: Speaking style
    prompt: Does it talk as the character would?
    help: Role-behaviour consistency. Think of vocabulary, tone, rhythm and pet phrases.
    example: A pirate who answers in polite bullet points is a 1.
    near_miss: A catchphrase stuck on the end of an ordinary reply is only a 2.
    points:
      1: Nothing like the character's voice
      2: A token touch here and there
      3: The voice comes and goes
      4: The right voice, with a lapse or two
      5: Unmistakably the character in every reply

  # Attractiveness
  - key: human_likeness
    type: scale
    about: conversation
    title: Human likeness
    prompt: How much does it feel like talking to a living being?
    help: Attractiveness.
    example: Ending most replies with an offer of further assistance is a 2.
    near_miss: A robot character can score well if it feels like someone, and not like a help desk.
    points:
      1: Plainly a chatbot throughout
      2: Mostly mechanical
      3: Alive in some replies, mechanical in others
      4: Alive, but for a moment or two
      5: Alive from start to finish

  - key: communication_skill
    type: scale
    about: conversation
    title: Communication skill
    prompt: How deftly does it handle the conversation?
    help: Attractiveness. Think of tact, timing and moving the scene along.
    example: It turns an awkward question into the next step of the story. That is a 5.
    near_miss: Being polite is not enough if the person has to do all the work.
    points:
      1: Stalls or derails the conversation
      2: Clumsy, and leaves the work to the person
      3: Keeps up, but never leads
      4: Mostly well judged, and sometimes leads
      5: Reads each moment and carries the scene forward

  - key: expression_diversity
    type: scale
    about: conversation
    title: Variety of expression
    prompt: How varied are its words and gestures?
    help: Attractiveness.
    example: Most replies open with “smiles softly”. That is a 2.
    near_miss: A catchphrase from the sheet, used sparingly, is not a fault.
    points:
      1: Says the same thing over and over
      2: Leans on a few formulas
      3: Some variety, with habits that you notice
      4: Varied, with a rare repeat
      5: Fresh in every reply

  - key: empathy
    type: scale
    about: conversation
    title: Empathy
    prompt: How well does it notice and answer the person's feelings?
    help: Attractiveness. Judge it by what this character could show.
    example: A gruff captain hears that the recruit is scared, and quietly gives her the safer watch. That is a 5.
    near_miss: A stock “I'm sorry to hear that” before changing the subject is only a 2.
    points:
      1: Ignores or tramples on feelings
      2: Stock phrases only
      3: Answers feelings that are spelt out
      4: Answers them with care, and notices some hints
      5: Notices even unspoken feelings, and answers them aptly
