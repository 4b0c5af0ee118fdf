"""Forecasters: everything other than a language model that predicts the next state of a series.

The interface      ``forecaster``, with its inputs and outputs in ``forecast``. ``views`` handles several variables.
Baselines          ``baselines/``, listed by ``registry``. They build on ``tuned``, ``analogues``, ``network_batch``,
                   ``posteriors`` and ``own_posteriors``.
Added by a user    ``own`` for a file or a function, and ``time_series`` with ``quantiles`` for a pretrained model.
                   ``trial`` checks that such a forecaster does not cheat.
Explaining models  ``surrogates`` are fitted by ``imitation`` to a language model's predictions. ``answers`` has the
                   reference predictors for the experiment that asks a model about unseen states.

``icldyn.dynamics`` defines the words state, code, cell, scaled axis, chain and stream.
"""
