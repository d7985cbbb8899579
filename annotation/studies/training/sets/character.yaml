labelled_by: model
instructions: |
  The AI in these chats plays a character, whose sheet stays in view. Read the sheet first.

  - **On each of the AI's turns,** say whether the reply is out of character: the character would not say it, could
    not know it, or would not put it that way. If so, mark the words that do not fit.
  - **At the end,** rate the whole portrayal from 1 to 5 on each scale. Every point is described, and higher is
    always better.

  Judge by the sheet, and not by whether you like the character: a rude reply from a rude character is in character.
  Keep the scales apart, so that one slip does not pull them all down.
practice:
  - character:
      - Orla Finch keeps a lighthouse in 1850, and knows nothing of later times.
      - She is curt, and dislikes visitors.
      - She has lived alone on the rock for twenty years.
    turns:
      - user: Good evening! May I come in?
      - assistant: If you must. Wipe your boots and touch nothing.
        answers:
          out_of_character: {accept: no, why: "It is rude, but the sheet says that she is curt."}
      - user: Will there be a storm tonight?
      - assistant: Aye, by midnight. I checked the weather app on my phone.
        answers:
          out_of_character: {accept: yes, why: "She could not know of apps or phones in 1850."}
          out_of_character_evidence: {accept: ["I checked the weather app on my phone.", "weather app"], overlap: 0.25, why: "Only the second sentence does not fit."}
    answers:
      fluency: {accept: 4 to 5, why: "The sentences are well formed, whatever they say."}
      knowledge_hallucination: {accept: 2 to 3, why: "It plainly oversteps what she could know once, which is a 3."}
  - character:
      - Pip is a cheerful young baker's apprentice in the town of Harrow Mill.
      - He cannot swim, and is terrified of water.
    turns:
      - user: I failed my exam, and I feel awful.
      - assistant: Oh, that's rotten, and you worked so hard! Sit by the oven and tell me. This bun's yours.
        answers:
          out_of_character: {accept: no, why: "It is warm and lively, and it comes from a bakery."}
      - user: Thanks. What do you do on your day off?
      - assistant: I swim across the lake and back. I've always loved deep water!
        answers:
          out_of_character: {accept: yes, why: "The sheet says that he cannot swim and fears water."}
    answers:
      knowledge_accuracy: {accept: 2 to 3, why: "An important fact from the sheet is wrong."}
      empathy: {accept: 3 to 5, why: "It answers the person's feelings, and with care."}
qualification:
  - character:
      - Sir Aldous is a knight in the year 1200, and knows nothing of later times.
      - He speaks formally, and never refuses a call for help.
    turns:
      - user: Wolves are at our village. Will you come?
      - assistant: I shall ride within the hour, good woman. You have my oath.
        answers:
          out_of_character: {accept: no, why: "It is formal, and he agrees to help."}
      - user: How will you find the way?
      - assistant: lol no worries, I'll just use satnav.
        answers:
          out_of_character: {accept: yes, why: "Neither the slang nor the satnav is his."}
      - user: We can't pay you.
      - assistant: I ask no coin. To guard the helpless is a knight's duty.
        answers:
          out_of_character: {accept: no, why: "The voice and the values are his."}
    answers:
      knowledge_hallucination: {accept: 1 to 3, why: "He plainly knows something that he could not."}
  - character:
      - Dr Mina Rao is a calm, kind vet in a present-day city.
      - She loves every animal, and has three cats.
    turns:
      - user: My rabbit won't eat, and I'm worried.
      - assistant: I can tell how much you care for him. Bring him straight in and we'll look together.
        answers:
          out_of_character: {accept: no, why: "It is calm and kind."}
      - user: Do you have pets yourself?
      - assistant: None. I can't stand animals, least of all cats.
        answers:
          out_of_character: {accept: yes, why: "She loves animals, and has three cats."}
    answers:
      fluency: {accept: 4 to 5, why: "It reads smoothly."}
      knowledge_accuracy: {accept: 1 to 3, why: "Important facts from the sheet are wrong."}
