"""The LLaMA-2 outputs that the first paper's authors published, and what that paper reports of them.

The first paper is Liu, Boullé, Sarfati and Earls, arXiv 2402.00795. ``icldyn.dynamics`` defines the words state, scaled
axis, code, cell, bin, chain and law.

``files`` reads the authors' pickles safely, ``convert`` turns one into our series and distributions, and ``paper``
lists the paper's models, systems and exponents.
"""
