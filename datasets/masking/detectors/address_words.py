"""The vocabulary of postal addresses, in lower case and without full stops."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# After the name, as in "12 Elm Road". These seldom mean anything else after a number and a name.
STREET_KINDS = _words("""
    street st str road rd avenue ave av boulevard blvd lane ln terrace crescent cres highway hwy parkway
    pkwy turnpike mews esplanade
""")
# These do, as in "a 2 hour drive", so they need capitals or a cue.
LOOSE_STREET_KINDS = _words("""
    drive dr way place pl court ct close circle cir square sq row walk grove gardens hill hills park
    trail loop alley quay parade plaza ridge rise view green heights crossing pike wharf gate path
    meadows bypass
""")
# Before the name, as in "Via Roma 12" and "12 rue Victor Hugo".
STREET_PREFIXES = _words("""
    rue avenue av avda avenida boulevard bd chemin allée impasse quai cours route via viale vicolo corso
    piazza piazzetta piazzale largo strada calle c/ carrer camino carretera ctra paseo plaza ronda rua
    rúa travessa estrada alameda praça rodovia quadra ul ulica al aleja os trg jalan jl bulevardul ул
    улица проспект οδός
""")
# Between the name and the number, as in "Kossuth utca 4".
STREET_INFIXES = _words("""
    strasse straße str platz allee weg gasse u utca út útja tér krt körút rkp vej vei veg gate gata väg
    vägen tee tn mnt iela cesta ulica třída sokak sok caddesi cad
""")
STREET_ENDING = re.compile(
    r".{3,}(?:stra(?:ss|ß)e|str|gasse|weg|platz|allee|straat|laan|plein|gracht|dreef|dijk|vej|veien|vegen"
    r"|gade|gatan?|vägen|gränd|katu|ntie|kuja|polku|stræti|braut|vegur)"
)
UNITS = _words("apt apartment suite ste flat unit floor fl room rm building bldg block box no nr")
# Units that are an address by themselves.
TELLING_UNITS = _words("apt suite")
PARTICLES = _words(
    "de del della delle dei di da do dos das du des la le les las los el van von der den am im na nad"
)
MONTHS = _words("""
    january february march april may june july august september october november december jan feb mar
    apr jun jul aug sep sept oct nov dec
""")
# No address has one of these in it, so it ends where one stands.
NEVER = MONTHS | _words("""
    a an the and or but so if then than as at by for from in into of off on onto out over to up down
    with without near next opposite behind before after until since between about around across along
    through per is are was were be been has have had does did will would can could should must not
    it its it's this that these those there here i i'm i'll i've i'd we you he she they me us him her
    them my our your his their who what when where which why how please thanks thank regards cheers ok
    okay yes yeah lol btw also just still now soon today tomorrow tonight yesterday asap call ring text
    phone tel mobile fax email e-mail come bring send see let monday tuesday wednesday thursday friday
    saturday sunday pm o'clock second seconds minute minutes min mins hour hours day days week weeks
    month months year years mile miles km kg times percent people more other different busy long short
    same each every some any all one two three
""")
