"""What the model's vocabulary cannot say about a word. All are in lower case."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# In the vocabulary as ordinary words, though in a chat they are nearly always names.
MOSTLY_NAMES = _words("ben jack")

# Names only where a capital, a cue or a neighbouring name says so.
NAMES_OR_WORDS = _words("""
    will may mark bill rose grace hope faith joy june april august summer autumn dawn sky rain river lily
    daisy iris ivy violet holly hazel rosemary olive ruby pearl amber jade crystal ginger heather penny
    candy cherry honey angel destiny harmony melody charity victor frank earl duke king prince guy ray rob
    bob pat sue don drew chase grant hunter mason cooper carter parker porter baker cook smith miller taylor
    walker turner fisher archer page lane dean glen dale cliff clay reed wade miles max art chip buck rich
    sandy rusty sunny nick matt carol robin jay martin basil rod gene norm van al ed mo jo li ma wu brown
    green white black gray grey young long wood woods stone hill fox wolf bird bush bell ward price west
    north day love rice banks brooks fields rivers wells cole ash sage brook brooke willow wren fern dot kit
    cat peg cam tad lance hank chuck josh harry sally molly billy jimmy teddy terry tony ted lee kim sam dan
    mike eve bishop knight
""")
MONTHS = _words("january february march april may june july august september october november december")

PRODUCTS = _words("""
    chatgpt gpt openai claude anthropic gemini bard copilot grok deepseek llama mistral qwen siri cortana
    sonnet opus haiku dall dalle cleverbot midjourney perplexity bing google youtube gmail facebook
    instagram whatsapp tiktok twitter reddit discord snapchat linkedin netflix spotify amazon microsoft
    iphone ipad android macbook linux ubuntu debian windows excel powerpoint photoshop figma canva github
    gitlab git python java javascript typescript kotlin perl php golang haskell scala matlab html css json
    yaml xml csv sql mysql postgres postgresql sqlite mongodb redis kubernetes docker nginx django flask
    numpy pandas scipy pytorch tensorflow keras matplotlib jupyter react vue npm pip conda bash sudo regex
    api minecraft roblox fortnite pokemon wikipedia uber paypal airbnb wifi bluetooth ai llm
""")
# People have these names too, so "my name is Claude" and "Claude Dupont" are masked.
PRODUCTS_OR_NAMES = _words("claude bard siri opus gemini")

INFORMAL = _words("""
    lol lmao lmfao rofl omg omfg wtf idk idc imo imho tbh ngl btw fyi asap irl brb ttyl smh tho thx thanx ty
    tysm pls plz ok okay okey kk yeah yea yep yup nope nah naw hmm hm hmmm umm um uh ugh oh ohh ah ahh aww
    wow whoa woah yay oops haha hahaha hehe heya hiya howdy hola yo sup bro bruh dude sis fam bestie hun
    babe guys ya yall ur u im ive id ill dont doesnt didnt cant wont isnt arent wasnt werent havent hasnt
    couldnt wouldnt shouldnt aint thats whats hows wheres theres youre theyre hes shes lets gonna wanna
    gotta kinda sorta dunno lemme gimme cuz coz bc rn nvm jk np ppl smth sth abt etc eg ie vs aka congrats
    alright anyways goodnight goodbye bye cheers mum mom mommy mama papa dad daddy grandma grandpa granny
    nan auntie hubby bf gf coworker roommate classmate flatmate bot chatbot admin anonymous anon unknown
    null none nil todo foo baz lorem ipsum emoji selfie meme vibe vibes username login online offline app
    apps info config url monday tuesday wednesday thursday friday saturday sunday christmas easter halloween
    english god sir madam maam mate buddy pal greetings regards sincerely ahoy alas hi hey hello thanks dear
    bonjour merci congratulations iban ssn cvv covid o'clock blah hashtag
""")

# Countries, peoples and languages, less those that are also given names. They need no model run.
NATIONS = _words("""
    africa african america american americans argentina asia asian australia australian austria bangladesh
    belgium brazil brazilian britain british canada canadian chile china chinese colombia croatia czech
    danish denmark dutch egypt egyptian england ethiopia europe european finland finnish france french
    german germany ghana greece greek hindi hungarian hungary iceland indian indonesia iran iraq ireland
    irish italian italy japan japanese korea korean latin malaysia mexican mexico morocco nepal netherlands
    nigeria norway norwegian pakistan peru philippines poland polish portugal portuguese romania russia
    russian arabic scotland scottish serbia singapore spain spanish sweden swedish swiss switzerland taiwan
    thai thailand turkish ukraine ukrainian vietnam vietnamese atlantic pacific mediterranean usa
""")

TITLES = _words("mr mrs ms mx miss dr doctor prof professor sir dame rev sgt capt aunt auntie uncle")
PARTICLES = _words(
    "van von der den de del della di da dos das du la le el al bin binti ibn ben ter ten af zu"
)
