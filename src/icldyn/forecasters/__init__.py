"""Forecasters: everything other than a language model that predicts the next state of a series.

The interface      ``forecaster``, with its inputs and outputs in ``forecast``. ``views`` handles several variables.
Baselines          ``baselines/``, listed by ``registry``. They build on ``tuned``, ``analogues``, ``network_batch``,
                   ``posteriors`` and ``own_posteriors``.
Added by a user    ``own`` for a file or a function, and ``time_series`` with ``quantiles`` for a pretrained model.
                   ``trial`` checks that such a forecaster does not cheat.
Explaining models  ``surrogates`` are fitted by ``imitation`` to a language model's predictions. ``answers`` has the
                   reference predictors for the experiment that asks a model about unseen states.

A series of values is mapped by its *scale* into [0, 10), the *scaled axis*. That axis is cut into 10**digits *cells*,
and a value's *code* is the index of its cell. A forecaster reads codes, and predicts a distribution of the next code.
``icldyn.dynamics`` also defines the words state, bin, chain, law and stream. The *first paper* is Liu, Boullé, Sarfati
and Earls, arXiv 2402.00795.
"""
