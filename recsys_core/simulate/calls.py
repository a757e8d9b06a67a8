"""Phone calls of the demo insurer. A need is mostly put without the product's name."""

from random import Random

from recsys_core.simulate.products import Product

_NEEDS = {
    "car": (
        "we are picking up a used hatchback on Friday",
        "my daughter has passed her driving test and bought her first vehicle",
        "I have just signed for an electric estate at the dealer",
        "the new job means a long drive, so we need a second set of wheels",
        "I cannot get the number plates until the vehicle is covered",
        "we are trading in the old saloon for something bigger",
        "I have taken over my father's Volvo",
    ),
    "contents": (
        "I am moving into a rented flat with all my furniture",
        "the neighbours were burgled and I worry about our belongings",
        "I have inherited some jewellery and a few paintings",
        "my landlord says that my own things are not covered",
        "our son is leaving home and taking a lot of stuff to his student room",
        "we have spent a fortune on a sofa and a dining table",
        "I could not afford to replace what is in the apartment after a fire",
    ),
    "house": (
        "we get the keys to our new place next month",
        "the bank wants the building covered before it grants the mortgage",
        "our offer on a bungalow has been accepted",
        "the builders have nearly finished our new home",
        "I worry about what a storm could do to the roof",
        "we are buying a terraced property with a garden",
        "the estate agent says that we complete the sale in three weeks",
    ),
    "travel": (
        "we are flying to Thailand for three weeks",
        "I wonder who pays if I end up in hospital abroad",
        "we have booked a cruise for our anniversary",
        "the airline lost my suitcase last time and I got nothing back",
        "I am going backpacking around South America",
        "we might have to cancel the trip and the tickets were expensive",
        "the visa office asks for proof of medical cover overseas",
    ),
    "accident": (
        "I have started working on scaffolding",
        "a colleague fell off a ladder and was off work for months",
        "the children have taken up climbing and I worry about injuries",
        "I am self-employed now, so nobody pays if I get hurt",
        "I would like a payout if I were ever left disabled",
        "my brother broke his back and it made me think",
        "I play rugby at weekends and people do get injured",
    ),
    "pet": (
        "we are bringing home a puppy on Saturday",
        "the vet's bill for our cat was a shock",
        "we have adopted a rescue dog",
        "the kids have finally talked us into a kitten",
        "our labrador may need an operation one day",
        "the breeder told us to get cover before the first vaccinations",
        "our spaniel eats everything that he finds in the park",
    ),
    "holiday-home": (
        "we have bought a cottage by the sea",
        "I have inherited my aunt's cabin in the woods",
        "our summer place stands empty all winter",
        "we plan to let the lake house to tourists",
        "we now have a little weekend retreat in the country",
        "someone broke into the chalet next to ours",
        "we are taking over a second property for the summers",
    ),
    "caravan": (
        "we have bought something to tow to the campsite",
        "we are swapping the tent for a trailer with beds and a kitchen",
        "we have a pitch at a camping ground for the whole season",
        "our tourer is parked in a farmer's barn until spring",
        "the awning blew away on our last camping tour",
        "we plan to tour the coast with a camper on the hook",
        "I have had a tow bar fitted for our new four-berth",
    ),
    "boat": (
        "I have bought a small yacht with a friend",
        "the marina wants proof of cover before we get a berth",
        "we are taking up sailing this year",
        "outboard motors keep being stolen at our harbour",
        "I have a new dinghy for fishing on the fjord",
        "the hull goes back in the water next week",
        "I am afraid of running aground with the cabin cruiser",
    ),
    "roadside": (
        "I broke down on the motorway and waited for hours",
        "the battery keeps going flat on cold mornings",
        "I could not change a tyre by myself",
        "the tow truck cost me a small fortune last time",
        "the engine is getting old and I do not want to be stranded",
        "I once locked the keys inside at a petrol station",
        "I want someone to call if it will not start",
    ),
    "windscreen": (
        "a stone chipped the glass right in front of me",
        "lorries throw up gravel on my way to work",
        "the garage says that a new front window costs a month's rent",
        "my last crack spread across the whole screen in the frost",
        "someone smashed a side window in our car park",
        "the glass has sensors in it and is dear to replace",
        "they are resurfacing our road and loose chippings fly everywhere",
    ),
    "electronics": (
        "I have just bought an expensive laptop",
        "my son keeps dropping his phone",
        "I spilled coffee over my last computer",
        "we have a huge new television and a toddler",
        "the warranty on my camera runs out soon",
        "the children all have tablets for school now",
        "a power surge killed our games console",
    ),
    "bicycle": (
        "I have started cycling to work on a new e-bike",
        "my racer was stolen outside the station",
        "we take the children to nursery in a cargo bike",
        "the carbon frame alone cost more than my sofa",
        "thieves keep cutting locks in our bike shed",
        "I have taken up mountain biking",
        "I pedal everywhere and have to park in the street",
    ),
    "pipes": (
        "there is a damp patch spreading on the cellar wall",
        "the plumber says that our plumbing is sixty years old",
        "next door had to dig up the garden for a broken sewer",
        "I worry about a leak under the floor",
        "tree roots are growing towards our waste water line",
        "the water meter turns even when the taps are off",
        "the heating froze and burst at my sister's place",
    ),
    "winter-sports": (
        "we are going skiing in the Alps",
        "my son wants to try snowboarding",
        "I hear that a helicopter off the mountain costs thousands",
        "we have booked a week on the slopes",
        "I would like to go off piste this year",
        "the lift passes and hired skis are already paid for",
        "a friend tore a ligament on a black run",
    ),
    "dental": (
        "I cracked a tooth on an olive stone",
        "my dentist warns that crowns are expensive",
        "my daughter plays hockey without a mouthguard",
        "a friend paid thousands for an implant",
        "I worry about damaging my teeth when chewing",
        "my last root canal emptied my savings",
        "my fillings are old and could break",
    ),
}
_BY_NAME = ("I would like to hear about {}", "what would {} cost me", "a friend recommended {}")
_OPENERS = ("", "", "Well, ", "The thing is, ", "You see, ", "By the way, ", "Actually, ")

_GREETINGS = (
    "Good morning, how can I help?",
    "Hello, you are through to customer service.",
    "Thanks for waiting, what can I do for you?",
    "Good afternoon, what is your call about?",
    "Hello, sorry about the queue today.",
)
_SMALL_TALK = (
    "Can I have your customer number, please?",
    "One moment while I find your details.",
    "Could you confirm your date of birth?",
    "Sorry, the line is bad, could you repeat that?",
    "The system is a little slow today.",
    "Yes, that is right.",
    "No, I do not think so.",
    "Let me find a pen.",
    "It has been raining here all week.",
    "Lovely weather today, is it not?",
    "I tried the website but forgot my password.",
    "I have a question about my last invoice.",
    "Can I pay monthly instead of yearly?",
    "I have a new email address.",
    "When is my next payment due?",
    "Is there a discount for loyal customers?",
    "I will have to talk it over at home.",
    "I can send you that in writing.",
    "That sounds reasonable.",
    "That is more than I expected.",
    "I am on my lunch break, so I must be quick.",
    "Sorry, someone is at the door.",
    "I spoke to one of your colleagues before.",
    "Let me check that for you.",
    "My bank card has been replaced.",
    "I never received your letter.",
    "Is this the best number to reach you on?",
    "I have been with you for years.",
    "Is there anything else that I can help with?",
    "I see, that makes sense.",
)
_FAREWELLS = (
    "Thanks for calling, goodbye.",
    "Thank you, that was helpful.",
    "Have a nice day.",
    "I will think about it, bye for now.",
    "Great, speak soon.",
)


def _need_sentence(rng: Random, product: Product) -> str:
    if rng.random() < 0.2:
        clause = rng.choice(_BY_NAME).format(product.name.lower())
    else:
        clause = rng.choice(_NEEDS[product.item_id])
    sentence = rng.choice(_OPENERS) + clause
    return sentence[0].upper() + sentence[1:] + ("?" if clause.startswith("what ") else ".")


def call(rng: Random, topics: list[Product]) -> list[str]:
    """The sentences of one call: one for each topic, among small talk."""
    middle = rng.sample(_SMALL_TALK, rng.randint(2, 7))
    for product in topics:
        middle.insert(rng.randint(0, len(middle)), _need_sentence(rng, product))
    return [rng.choice(_GREETINGS), *middle, rng.choice(_FAREWELLS)]
