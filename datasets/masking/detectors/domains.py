"""What tells a host name from a file name or from `object.attribute`."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Latin, Greek and Cyrillic only: Chinese and Japanese put no space between a word and an address.
LETTERS = r"A-Za-z0-9À-ÖØ-öø-ɏͰ-ԯ"
LABEL = rf"[{LETTERS}][{LETTERS}-]*+"

# Endings that make a host of anything that does not look like code.
SURE_ENDINGS = words("""
    com org net edu gov mil biz info io ai co dev app me tv fm gg ly xyz online tech blog shop site club
    cloud wiki onion example eu uk de fr es nl ch se dk fi ie pt cz sk hu ro bg gr hr si lv ee ru ua kz tr
    il ir ae sa eg ma za ng ke gh bd lk cn jp kr tw hk sg vn th ph au nz ca mx br ar cl pe uy ve рф
""")
# Also everyday words, attributes or file types, so they need a path or a word such as "website".
DOUBTFUL_ENDINGS = words("""
    at be by it in is no to us am my id im cc pl gl ws la li lt lu pk nu so st page link live life store space
    social studio design art news email chat name pro top run world work one zone team media agency bio
""")
# What stands before a country's ending, as in co.uk or com.py.
SECOND_LEVELS = words("ac co com edu go gob gov ne net or org")

CODE_ROOTS = words("""
    self this cls super java javax jakarta android kotlin scala system sys os np pd plt tf torch scipy
    skimage sklearn tensorflow window document console logger logging log df obj args config ctx req res
    request response props module process com org
""")
PRODUCT_NAMES = words("asp.net vb.net ado.net ml.net socket.io engine.io")
FILE_TYPES = words("png jpg jpeg gif svg webp ico js mjs ts tsx jsx css json html txt yml yaml service")
