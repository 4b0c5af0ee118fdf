"""Reading next-state distributions out of a pretrained language model.

The model reads a series as text, such as ``84,20,36,``. Its distribution of one state is a tree of softmaxes, which the
paper calls a Hierarchy-PDF: one softmax over the first digit, one over the second digit after each first digit, and so
on. A pass over the prompt gives only the softmaxes along the digits that were observed. Each other prefix, such as
``7`` where the prompt has ``84``, is a *branch*, which must be fed to the model as well. To *refine* a state is to feed
its branches.

A *plain pass* is the network's own forward pass over a whole text, with no cache. Anything faster is a *shortcut*, and
is used only once it has been seen to agree with plain passes.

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
