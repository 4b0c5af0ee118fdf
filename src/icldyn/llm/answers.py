"""A model's predictions after one context, for many alternative values of the state that follows the context."""

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.prompts import Format
from icldyn.llm.continuations import path_reader
from icldyn.llm.inputs import series_prompt
from icldyn.llm.joint import next_number
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.running import running


def answers(model: LanguageModel, context: Ints, questions: Ints, digits: int, prompt_format: Format) -> Floats:
    """Append each question to the context, and read the distribution of the state after it, (questions, 10**digits).

    A *question* is a value that the state after the context might take. ``context`` and ``questions`` are codes of one
    or two digits. With the context 84, 20 and the questions 36 and 70, the rows are the predictions after ``84,20,36,``
    and after ``84,20,70,``. So no question sees another. The context goes through the model once, and every bin is
    refined.
    """
    prompt = series_prompt(model, context, digits, prompt_format)
    distinct_questions, rows = np.unique(questions, return_inverse=True)
    question_tokens = np.array([prompt.layout.encode_number(code) for code in distinct_questions])
    with running(model, prompt):
        reader = path_reader(model, prompt, steps=2)  # the question, and the state after it
        return next_number(reader, question_tokens, np.ones(len(distinct_questions)), tolerance=0)[rows]
