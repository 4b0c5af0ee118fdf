"""The LLaMA-2 outputs that the first paper's authors published, and what that paper reports of them.

``files`` reads the authors' pickles safely, ``convert`` turns one into our series and distributions, and ``paper``
lists the paper's models, systems and exponents.
"""
