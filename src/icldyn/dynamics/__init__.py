"""The science of the first study: systems, their series as digits, predicted distributions, losses and fits.

The study asks how well a language model predicts a series that it reads as text. "The paper" and "the first paper"
are Liu, Boullé, Sarfati and Earls, arXiv 2402.00795, who are "the authors". Equation numbers are that paper's.

Nothing here imports torch. These words are used throughout, and docs/glossary.md has more:

state        One step of a series. State t has t states before it, which are its context.
scaled axis  The interval [0, 10). A series is mapped into it, and every prediction and loss is in its units.
code         The leading digits of a scaled value, as an integer: with two digits, 8.47 has the code 84.
cell         The stretch of the scaled axis that has one code: [8.4, 8.5) for the code 84.
bin          A cell, or a coarser stretch whose cells share their first digits, such as [8, 9). In ``fits``,
             ``forms`` and ``equivalent_context``, a bin is instead a range of states whose losses are averaged.
chain        A series whose states are symbols 0, 1, 2 and so on, and not values. A symbol is its own code.
law          The true distribution of a state, given the states before it.
stream       The numbers of a series of several variables in the order in which a model reads them: state by state.
run          One model on one series.

The *ideal learner* is the baseline ``bayes``. It knows the system's family, and infers the parameters from the series.

A module whose name starts with ``own_`` deals with a user's own system, which a Python file defines.
"""
