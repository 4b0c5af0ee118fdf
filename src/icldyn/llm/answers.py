"""The model's answers to many questions about one context, none of which sees another."""

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.prompts import Format
from icldyn.llm.extract import series_prompt
from icldyn.llm.joint import next_number
from icldyn.llm.model import LanguageModel
from icldyn.llm.running import running
from icldyn.llm.sampling import reader_after


def answers(model: LanguageModel, context: Ints, questions: Ints, digits: int, prompt_format: Format) -> Floats:
    """Append each question to the context by itself, and read the law of the state after it, (questions, codes).

    The context and the questions are codes of one or two digits. The context is read once, and all is refined.
    """
    prompt = series_prompt(model, context, digits, prompt_format)
    spelling = prompt.spelling
    distinct, places = np.unique(questions, return_inverse=True)
    written = np.array([spelling.spell(code)[len(spelling.lead) :] + spelling.gap for code in distinct[:, None]])
    with running(model, prompt):
        reader = reader_after(model, prompt, 2, "auto")
        return next_number(reader, written, np.ones(len(distinct)), tolerance=0)[places]
