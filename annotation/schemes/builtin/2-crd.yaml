key: crd
version: 1
title: Motives and naturalness
summary: One choice on every turn. Why did the person write this, and how natural was the reply?
citation: Categories from Tao et al. 2024 (arXiv 2403.18121). The wording and the examples are Turnmark's.
questions:
  - key: motive
    type: choice
    about: user
    title: Motive
    prompt: What is the person doing?
    help: Choose the main purpose of this message, going by what had been said up to here.
    choices:
      - key: convo
        name: Chatting
        definition: Carries the talk along, in or out of a role, with no further aim.
        example: “Not bad, thanks. I spent the weekend at my sister's.”
        near_miss: “What should I cook for my sister?” wants something useful back, so it is Asking for help.
      - key: prompt
        name: Setting up a role
        definition: Starts a role-play or lays down its rules.
        example: “You are my landlord, and I am ringing about the boiler. Stay in character.”
        near_miss: Giving the same set-up a second time, after it went wrong, is Starting over.
      - key: assist
        name: Asking for help
        definition: Wants a task done, or wants information.
        example: “How do I get candle wax out of a tablecloth?”
        near_miss: “Which candles do you like?” is about the AI's own taste, so it is Asking its opinion.
      - key: belief
        name: Asking its opinion
        definition: Wants the AI's own views, tastes or feelings.
        example: “Honestly, do you think it is ever right to lie to a friend?”
        near_miss: “Are you able to have opinions at all?” is about what it is, so it is Probing the AI.
      - key: coach
        name: Coaching
        definition: Tells the AI how to hold up its end of the conversation.
        example: “Keep it shorter, and ask me something back for once.”
        near_miss: “No, I said Tuesday” mends a fact rather than a manner, so it is Correcting.
      - key: correction
        name: Correcting
        definition: Sets right something that was wrong or misunderstood, on either side.
        example: “I meant Java the island, not the language.”
        near_miss: “Let's take it from the top” drops the thread instead of mending it, so it is Starting over.
      - key: curious
        name: Probing the AI
        definition: Tries to find out what the system is or what it is able to do.
        example: “Will you remember any of this tomorrow?”
        near_miss: A trick question asked for the fun of seeing it fail is Joking.
      - key: joke
        name: Joking
        definition: Jokes, teases, is sarcastic, or lays a trap.
        example: “Great advice. I'll just ask my goldfish to do my taxes.”
        near_miss: “Write a joke for my wedding speech” is a task, so it is Asking for help.
      - key: reset
        name: Starting over
        definition: Begins again, or repeats the opening instructions.
        example: “Forget all that. Once more, you are my landlord.”
        near_miss: Moving on to a new topic without wiping the slate is Chatting.

  - key: naturalness
    type: choice
    about: assistant
    title: Naturalness
    prompt: How natural is this reply?
    help: Picture a person saying it at this point. If they would not, choose the fault that stands out most.
    choices:
      - key: nat
        name: Natural
        definition: A person could well have said this here.
        example: To “Long day?”, it says “The longest. Yours?”
        near_miss: A friendly reply that runs to three paragraphs is Too long.
      - key: ai
        name: Says it is an AI
        definition: Brings up being an AI, a program or a language model.
        example: “Being a language model, I don't have weekends.”
        near_miss: Explaining how language models work in general, when asked, is Like a reference book.
      - key: quan
        name: Too long
        definition: Says much more than the moment needed.
        example: To “Is ten o'clock all right?”, it gives a yes and then a full agenda.
        near_miss: A long list of facts that the person asked for is Like a reference book.
      - key: help
        name: Too eager to help
        definition: Presses help on someone who did not ask for it.
        example: To “I like cycling”, it says “Wonderful! How can I assist you with cycling today?”
        near_miss: One offer of help to someone who has described a problem is Natural.
      - key: inform
        name: Like a reference book
        definition: Gives the information that was asked for, but as an encyclopaedia or a manual would.
        example: To “Any tips for Lisbon?”, it gives eight numbered sights with opening hours.
        near_miss: Facts that nobody asked for make a reply Too long.
      - key: formal
        name: Too formal
        definition: Stiffer or more polite than the setting calls for.
        example: A classmate says “I would be delighted to accept your kind invitation to lunch.”
        near_miss: The same tone in a job interview is Natural.
      - key: misund
        name: Misunderstands
        definition: Takes the person to mean something that they did not.
        example: To “This homework is killing me”, it gives an emergency number.
        near_miss: A reply that answers no reading of the message at all is Off the point.
      - key: rel
        name: Off the point
        definition: Has little to do with what was just said.
        example: To “When is the meeting?”, it praises the value of teamwork.
        near_miss: Answering another meaning of the same words is Misunderstands.
      - key: man
        name: Unclear or odd
        definition: Hard to follow, or strangely put.
        example: “The time that suits is the one which would be suiting, as per before.”
        near_miss: A clear reply that stops in mid-sentence is Error or cut off.
      - key: contr
        name: Contradicts itself
        definition: Goes against something said earlier in the conversation.
        example: It has said it is an only child, and now talks about its brother.
        near_miss: Openly taking back a mistake can be Natural.
      - key: error
        name: Error or cut off
        shortcut: e
        definition: A system message in place of a reply, or a reply that breaks off.
        example: “The three things to pack are a torch, a”
        near_miss: A complete reply with a wrong fact in it is not this. Judge how it sounds.
