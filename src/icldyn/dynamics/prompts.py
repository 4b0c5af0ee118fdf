"""The text that a model reads.

format    states 84, 20    a chain's 0, 1, 3
paper     "84,20,"         "013"
commas    "84,20,"         "0,1,3,"
spaced    " 8 4, 2 0,"     " 0 1 3"
"""

from typing import Literal

from icldyn.arrays import Ints

PromptFormat = Literal["auto", "paper", "commas", "spaced"]
FORMATS = ("paper", "commas", "spaced")


def punctuation(prompt_format: str, chain: bool) -> tuple[str, str]:
    """What comes before each digit, and after each state."""
    return " " if prompt_format == "spaced" else "", "" if chain and prompt_format != "commas" else ","


def prompt_text(codes: Ints, digits: int, prompt_format: str = "paper", chain: bool = False) -> str:
    space, separator = punctuation(prompt_format, chain)
    return "".join(space + space.join(f"{code:0{digits}d}") + separator for code in codes)
