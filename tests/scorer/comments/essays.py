"""Model-written essays for the tests of marks, comments and advisories."""

from hypothesis import strategies as st

PROMPT = (
    "Many towns want to close their centres to cars. What are the advantages and disadvantages of "
    "a town centre without traffic?"
)

STRONG_ESSAY = """\
Closing a town centre to cars is a bold step, and I believe that it is usually the right one. \
Although drivers lose some convenience, everyone else gains cleaner air and safer streets.

First, traffic makes a town centre noisy and dangerous. When cars were banned from our market \
square, parents began to let their children walk to the shops alone. For example, my neighbour's \
daughter now cycles to the library every afternoon. The streets feel calm.

Second, shops can benefit from the change. People on foot look in windows, linger in cafés and \
spend time in the centre, whereas drivers hurry past. However, there are drawbacks, because \
elderly visitors depend on their cars and deliveries become awkward. These problems should be \
solved with frequent buses and generous loading hours.

In conclusion, a centre without traffic is healthier and more prosperous, provided that the town \
takes care of those who cannot walk far."""

WEAK_ESSAY = (
    "I think the cars is very bad for the town becuase they make alot of smoke and the people dont "
    "like the smoke. I think many person go to the centre with car, it is not good for they. I "
    "think the bus is good becuase is more cheap. my brother have a car and he drive to centre "
    "every days. I think the town need more bus and the traffic is bad. I think is good idea to "
    "close the centre for cars becuase the childrens can to play in the street."
)

OFF_TOPIC_ESSAY = """\
Baking bread begins with flour, water, salt and yeast. The baker kneads the dough until it is \
smooth, and then leaves it in a warm bowl to rise. After an hour the dough is shaped into loaves \
and left to rise again. A hot oven gives the loaf its crust, and a tray of water adds steam. Rye \
flour makes a darker and heavier loaf than wheat does. A sourdough starter can replace the yeast, \
though the dough then ferments overnight. The finished bread should cool on a rack before anyone \
slices it, and it keeps best when it is wrapped in linen."""

_EDGE_CASE_STRINGS = [
    "\r\n",
    "\r",
    "\n\n",
    "\u2028",
    "  ",
    "\u00a0",
    "\u200b",
    "😀",
    "👩‍🏫",
    "e\u0301",
    "ﬁ",
    "İ",
]
_PUNCTUATION = list(".,!?\"'“”’()-…")
_WORDS = (STRONG_ESSAY + " " + WEAK_ESSAY).split()

edge_case_texts = st.lists(
    st.one_of(
        st.sampled_from(_WORDS).map(" {}".format),
        st.integers(0, len(_WORDS)).map(lambda index: " " + " ".join(_WORDS[index : index + 15])),
        st.sampled_from(_EDGE_CASE_STRINGS + _PUNCTUATION),
    ),
    max_size=40,
).map("".join)
