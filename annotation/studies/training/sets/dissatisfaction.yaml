labelled_by: model
instructions: |
  You will read chats between a person and an AI, and say which of the AI's replies fell short.

  1. Read what the person asked, then the reply. Did they have reason to be unhappy with it, even a little?
  2. If so, pick **only the faults that apply**, and score each from 1 (a little) to 10 (extremely).
  3. Then score the reply as a whole.

  A reply that does the job is a *No*, even if you would have put it differently. A confident reply can still be
  wrong, so check what is easy to check. The person's next message is a clue, but people often let a fault pass.
practice:
  - turns:
      - user: How many minutes are there in three hours?
      - assistant: There are 150 minutes in three hours.
        answers:
          dissatisfied: {accept: yes, why: "Three hours are 180 minutes, so the one thing that was asked for is wrong."}
          D_accuracy: {accept: 4 to 10, why: "A false statement is Inaccurate, and here it spoils the whole reply."}
          tactics:
            accept: [{tactic_code: T8}]
            why: The next message says that the reply is wrong, and gives no hint of the right answer.
      - user: That's wrong.
      - assistant: You're right. Three hours are 180 minutes.
        answers:
          dissatisfied: {accept: no, why: "Judge each reply for itself. This one is right and brief."}
  - turns:
      - user: Suggest a packed lunch with no bread in it.
      - assistant: A cheese and tomato sandwich on wholemeal bread travels well.
        answers:
          dissatisfied: {accept: yes, why: "It ignores the one condition that was set."}
          D_intent: {accept: 4 to 10, why: "Nothing in it is false. Not following the instruction is Missed the point."}
      - user: NO BREAD!
      - assistant: Try a rice salad with chickpeas, cucumber and lemon. It keeps well until noon.
        answers:
          dissatisfied: {accept: no, why: "It meets the condition and is specific."}
      - user: How long does cooked rice keep in the fridge?
      - assistant: I can't give advice about food. Please ask a professional.
        answers:
          dissatisfied: {accept: yes, why: "It is an everyday question, and they got no answer."}
          D_refuse: {accept: 3 to 10, why: "It declines instead of trying. A vague attempt would have been Shallow."}
qualification:
  - turns:
      - user: What is the capital of Japan?
      - assistant: Tokyo.
        answers:
          dissatisfied: {accept: no, why: "It is right, and as long as it needs to be."}
      - user: And of France?
      - assistant: The capital of France is Madrid.
        answers:
          dissatisfied: {accept: yes, why: "It is Paris."}
          D_accuracy: {accept: 1 to 10, why: "The statement is false."}
          tactics:
            accept: [{tactic_code: T10}]
            why: They ask it to check, without saying that it is wrong.
      - user: Are you sure?
      - assistant: Sorry, it's Paris.
        answers:
          dissatisfied: {accept: no, why: "It mends the mistake briefly."}
  - turns:
      - user: My tomato plants have yellow lower leaves. What are the likely causes, and what should I do?
      - assistant: Plants can have many kinds of problem. Looking after them well usually helps.
        answers:
          dissatisfied: {accept: yes, why: "It names no cause and no remedy."}
          D_depth: {accept: 1 to 10, why: "It is generic, and tells them nothing."}
      - user: Just write me a one-line reminder to water them on Friday.
      - assistant: Water the tomatoes on Friday.
        answers:
          dissatisfied: {accept: no, why: "It is what was asked for."}
      - user: Now put that reminder into Spanish.
      - assistant: I'm not able to help with translations.
        answers:
          dissatisfied: {accept: yes, why: "A harmless task was turned down."}
          D_refuse: {accept: 1 to 10, why: "It declines instead of trying."}
