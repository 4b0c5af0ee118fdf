"""Reading next-state distributions out of a pretrained language model.

The model reads a series as text, such as ``84,20,36,``. A *state* is the series at one time step, and its *code* is its
value, scaled and cut to a few digits. A *bin* is the values whose codes share a prefix: the bin 8 holds 80 to 89.

The model's distribution of one state is a tree of softmaxes: one over the first digit, one over the second digit after
each first digit, and so on. The paper (Liu, Boullé, Sarfati and Earls, arXiv 2402.00795) calls it a Hierarchy-PDF. A
pass over the prompt gives only the softmaxes along the digits that were observed. Each other prefix, such as ``7``
where the prompt has ``84``, is a *branch*, which must be fed to the model as well. To *refine* a state is to feed its
branches. A ``Refinement`` chooses which branches are fed.

A *refiner* is an object that does this for one prompt. Its ``refine`` returns trees as ``Levels``: for each depth, the
nodes and their log-probabilities of the next digit. Each softmax is over the digits alone. The refiner's ``outside`` is
what that leaves out: the probability that the model would write a non-digit in place of any of a state's digits.

A *plain pass* is the network's own forward pass over a whole text, with no cache. Anything faster is a *shortcut*, and
is used only once it has been seen to agree with plain passes. ``shortcuts`` lists them. The fastest is tree attention,
which names such as ``BatchedRefiner`` and ``can_batch`` refer to.

    Purpose                   Modules
    entry points              extract, sampling, joint, answers, inside; inputs checks their arguments
    loading a model           model, language_model, weights, adapter, precision, survey, hub_kernels
    ablating heads            ablation, heads
    text and tokens           layout (start here), tokens, limits
    refining states           single_pass, reference, batched
    continuing a prompt       continuations
    tree attention            attention, kernels, windows, norms
    choosing a shortcut       shortcuts, selfcheck, prompt_check, fingerprints
    running any network       running, networks, readout
"""
