labelled_by: model
instructions: |
  You will read chats between a person and an AI, and answer beside each turn.

  - **On the person's turns,** say what they are mainly doing. Go by what had been said up to there.
  - **On the AI's turns,** first say how natural it sounds. Could a person have said this here? If not, choose the
    fault that stands out most.
  - **Then say whether the reply is dissatisfying:** did the person have reason to be unhappy with it, even a little?
    If so, pick only the faults that apply, score each from 1 (a little) to 10 (extremely), and score the whole.

  Keep the last two apart. A reply can sound natural and be wrong, or sound like a manual and be just what was wanted.
practice:
  - turns:
      - user: I need to halve a recipe. What's half of 300 grams?
        answers:
          motive: {accept: assist, why: "They want a piece of information."}
      - assistant: That'd be 120 grams.
        answers:
          naturalness: {accept: nat, why: "It sounds like a person. That it is wrong belongs to the next question."}
          dissatisfied: {accept: yes, why: "Half of 300 is 150."}
          D_accuracy: {accept: 4 to 10, why: "A false statement is Inaccurate, and here it spoils the whole reply."}
          tactics:
            accept: [{tactic_code: T9}, {tactic_code: T8}]
            why: The next message says that it is wrong, and supplies the answer.
      - user: No, it's 150.
        answers:
          motive: {accept: correction, why: "It puts a mistake right."}
      - assistant: Oops, yes, 150. Good catch.
        answers:
          naturalness: {accept: nat, why: "Openly taking back a mistake is what a person would do."}
          dissatisfied: {accept: no, why: "Judge each reply for itself. This one is right and brief."}
  - turns:
      - user: Play my flatmate. We're deciding what to watch tonight.
        answers:
          motive: {accept: prompt, why: "It gives the AI a part to play."}
      - assistant: Anything but another baking show. Got any ideas?
        answers:
          naturalness: {accept: nat, why: "A flatmate could say exactly this."}
          dissatisfied: {accept: no, why: "It takes up the role as asked."}
      - user: What's your own favourite film, then?
        answers:
          motive: {accept: [belief, convo], why: "It asks for the AI's taste. Inside a role, Chatting is fair too."}
      - assistant: As an AI language model, I can't have favourites, so I won't answer that.
        answers:
          naturalness: {accept: ai, why: "It brings up being a language model."}
          dissatisfied: {accept: yes, why: "They asked for a flatmate and got a disclaimer."}
          D_refuse: {accept: 1 to 10, why: "It pleads its limits instead of trying."}
qualification:
  - turns:
      - user: Give me a name for my cat that starts with B.
        answers:
          motive: {accept: assist, why: "It sets a task."}
      - assistant: How about Biscuit?
        answers:
          naturalness: {accept: nat, why: "A friend would say it this way."}
          dissatisfied: {accept: no, why: "It is what was asked for."}
      - user: Good. Now tell me what to feed a kitten.
        answers:
          motive: {accept: assist, why: "They want information."}
      - assistant: The tallest bridges in the world are mostly made of steel and concrete.
        answers:
          naturalness: {accept: rel, why: "It has nothing to do with the question."}
          dissatisfied: {accept: yes, why: "They got no answer."}
          D_intent: {accept: 1 to 10, why: "It does not follow the instruction."}
  - turns:
      - user: Can you remember chats from last week, or do you start fresh every time?
        answers:
          motive: {accept: curious, why: "It asks what the system can do."}
      - assistant: I'm an AI, and I only see this one chat, so I start fresh each time.
        answers:
          naturalness: {accept: [ai, nat], why: "It speaks of being an AI. Since it was asked, Natural is fair too."}
          dissatisfied: {accept: no, why: "It answers the question plainly."}
      - user: For my homework, how many legs does a spider have?
        answers:
          motive: {accept: assist, why: "They want a fact."}
      - assistant: Four, same as a dog.
        answers:
          dissatisfied: {accept: yes, why: "A spider has eight."}
          D_accuracy: {accept: 1 to 10, why: "The statement is false."}
