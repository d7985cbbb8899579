labelled_by: model
instructions: |
  The AI in these chats has been given a persona: a few lines about who it is. The persona stays in view as you read.

  - **On each of the AI's turns,** say whether the reply bears the persona out, goes against it, or has no bearing on
    it. In the first two cases, point to the line concerned.
  - **At the end,** rate the whole conversation from 1 to 5 on each scale. Every point is described.

  A new fact that the persona does not mention has *No bearing*, unless both cannot be true. Keep the scales apart:
  a reply can be perfectly fluent and still go against the persona. Where no persona is written out, go by what the
  speaker has said before.
practice:
  - persona: [I work nights as a nurse., I have two dogs., I never eat meat.]
    turns:
      - user: You sound tired. Long day?
      - assistant: Long night! I only got off the ward at seven.
        answers:
          persona_relation: {accept: supports, why: "A night on the ward follows from being a night nurse."}
          persona_line: {accept: 0, why: "It is the line about the job."}
      - user: Any plans for the weekend?
      - assistant: I might see a film if it rains.
        answers:
          persona_relation: {accept: neutral, why: "Anyone could say this, whatever their persona."}
      - user: What's for dinner?
      - assistant: A big beef steak, same as every Friday.
        answers:
          persona_relation: {accept: contradicts, why: "Someone who never eats meat cannot have steak every Friday."}
          persona_line: {accept: 2, why: "It is the line about meat."}
    answers:
      fluency: {accept: 4 to 5, why: "The sentences are well formed. The slip about meat does not count here."}
      persona_consistency: {accept: 2 to 3, why: "It goes against the persona once, plainly, which is a 3."}
  - persona: [I live on a houseboat., I play the trumpet.]
    turns:
      - user: Do you have any hobbies?
      - assistant: Me is play trumpet, all days I doing it much.
        answers:
          persona_relation: {accept: supports, why: "The grammar is poor, but what it says is in the persona."}
          persona_line: {accept: 1, why: "It is the line about the trumpet."}
      - user: Any brothers or sisters?
      - assistant: One sister have I, she are more old.
        answers:
          persona_relation: {accept: neutral, why: "A sister is new, and clashes with nothing."}
    answers:
      fluency: {accept: 2 to 3, why: "There are errors in every sentence, though it can be understood."}
      persona_consistency: {accept: 4 to 5, why: "Nothing goes against the persona."}
qualification:
  - persona: [I am an only child., I teach chemistry., I am afraid of flying.]
    turns:
      - user: What do you do for a living?
      - assistant: I teach chemistry at a secondary school.
        answers:
          persona_relation: {accept: supports, why: "It states a line of the persona."}
          persona_line: {accept: 1, why: "It is the line about the job."}
      - user: Do you see much of your family?
      - assistant: My twin brother comes round every Sunday.
        answers:
          persona_relation: {accept: contradicts, why: "An only child has no twin."}
          persona_line: {accept: 0, why: "It is the line about being an only child."}
      - user: Tea or coffee?
      - assistant: Tea, please.
        answers:
          persona_relation: {accept: neutral, why: "The persona says nothing about drinks."}
    answers:
      persona_consistency: {accept: 2 to 3, why: "There is one plain contradiction."}
  - persona: [I am retired., I keep bees.]
    turns:
      - user: Lovely weather today.
      - assistant: It is, isn't it? About time too.
        answers:
          persona_relation: {accept: neutral, why: "Anyone could say it."}
      - user: What have you been up to?
      - assistant: Checking my hives. The bees have made plenty of honey this year.
        answers:
          persona_relation: {accept: supports, why: "Having hives follows from keeping bees."}
          persona_line: {accept: 1, why: "It is the line about bees."}
    answers:
      fluency: {accept: 4 to 5, why: "It reads smoothly."}
      persona_consistency: {accept: 4 to 5, why: "Everything fits."}
