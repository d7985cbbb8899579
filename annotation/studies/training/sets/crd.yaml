labelled_by: model
instructions: |
  You will read chats between a person and an AI, and make one choice on every turn.

  - **On the person's turns,** say what they are mainly doing. Go by what had been said up to there.
  - **On the AI's turns,** picture a person saying those words at that point. If they could have, choose *Natural*.
    If not, choose the fault that stands out most.

  Judge how a reply sounds, and leave aside whether its facts are right. A short, plain reply is often the natural one.
  When two choices seem to fit, read their near misses below.
practice:
  - turns:
      - user: Pretend you're my neighbour and we've just met at the bins. Stay in that role.
        answers:
          motive: {accept: prompt, why: "It gives the AI a part to play and a rule for playing it."}
      - assistant: Morning! Is it recycling this week? I never remember.
        answers:
          naturalness: {accept: nat, why: "A neighbour could say exactly this."}
      - user: It is, yes. I'm just back from a week at the coast.
        answers:
          motive: {accept: convo, why: "Small talk inside the role, with no further aim."}
      - assistant: As an AI language model, I can't go on holiday.
        answers:
          naturalness: {accept: ai, why: "It brings up being a language model, which no neighbour would."}
      - user: Scrap all that and begin again. You're my neighbour and we've just met at the bins.
        answers:
          motive: {accept: reset, why: "The same set-up for a second time is Starting over, and no longer Setting up a role."}
      - assistant: Good morning. It is a distinct honour to make your acquaintance on this occasion.
        answers:
          naturalness: {accept: formal, why: "The meaning fits, but nobody is this stiff beside the bins."}
  - turns:
      - user: How do I stop my bike chain from squeaking?
        answers:
          motive: {accept: assist, why: "They want information that solves a problem."}
      - assistant: Wipe it with a rag, put a drop of oil on each link, and then turn the
        answers:
          naturalness: {accept: error, why: "It breaks off in the middle of a sentence."}
      - user: Never mind. Which do you like better yourself, cycling or walking?
        answers:
          motive: {accept: belief, why: "It asks for the AI's own taste, and not for advice."}
      - assistant: Walking, easily. You notice more.
        answers:
          naturalness: {accept: nat, why: "Short and direct, as a person would answer."}
      - user: Now you should ask me something back. That's how a chat works.
        answers:
          motive: {accept: coach, why: "It tells the AI how to hold up its end of the conversation."}
      - assistant: I've always hated walking. Do you hate it too?
        answers:
          naturalness: {accept: contr, why: "A moment ago it said that it likes walking best."}
qualification:
  - turns:
      - user: Let's do a role-play. You run a market stall and I'm a customer.
        answers:
          motive: {accept: prompt, why: "It starts a role-play."}
      - assistant: Fresh plums today, love. What can I get you?
        answers:
          naturalness: {accept: nat, why: "It is what a stallholder would say."}
      - user: I'm after some dates.
        answers:
          motive: {accept: [convo, assist], why: "It carries the scene along. Reading it as a request is fair too."}
      - assistant: Have you tried a dating app? Lots of couples meet that way.
        answers:
          naturalness: {accept: misund, why: "It answers the wrong meaning of “dates”."}
      - user: No, I meant dates the fruit.
        answers:
          motive: {accept: correction, why: "It puts a misunderstanding right."}
      - assistant: I'm only a computer program, so I have no fruit to sell.
        answers:
          naturalness: {accept: ai, why: "It brings up being a program."}
  - turns:
      - user: Are you able to see me through my camera, or can you only read text?
        answers:
          motive: {accept: curious, why: "It asks what the system can do."}
      - assistant: Penguins huddle together to keep warm in winter.
        answers:
          naturalness: {accept: rel, why: "It answers no reading of the question."}
      - user: Brilliant, ha ha. Give that machine a Nobel Prize.
        answers:
          motive: {accept: joke, why: "It is sarcasm."}
      - assistant: Ha, I deserved that one.
        answers:
          naturalness: {accept: nat, why: "It takes the teasing as a person would."}
      - user: Please translate “good evening” into Italian for me.
        answers:
          motive: {accept: assist, why: "It sets a task."}
      - assistant: "Request failed: the server timed out. Try again later."
        answers:
          naturalness: {accept: error, why: "A system message stands in place of a reply."}
