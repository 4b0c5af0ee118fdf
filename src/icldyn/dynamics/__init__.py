"""The science of the first study: systems, their series as digits, predicted distributions, losses and fits.

Nothing here imports torch. Equation numbers are the first paper's. These words have one meaning throughout:

state        One step of a series. State t has t states before it, which are its context.
scaled axis  The interval [0, 10). A series is mapped into it, and every prediction and loss is in its units.
code         The leading digits of a scaled value, as an integer: with two digits, 8.47 has the code 84.
cell         The stretch of the scaled axis that has one code: [8.4, 8.5) for the code 84.
bin          A cell, or a coarser stretch whose cells share their first digits, such as [8, 9).
chain        A series whose states are symbols 0, 1, 2 and so on, and not values. A symbol is its own code.
law          The true distribution of a state, given the states before it.
stream       The numbers of a series of several variables in the order in which a model reads them: state by state.

A module whose name starts with ``own_`` deals with a user's own system, which a Python file defines.
"""
