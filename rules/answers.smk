# Asking a model many questions about one context, for the target `hole`.
#
# The context is the first half of a series. Each state of the second half is a question: it is appended to the context
# by itself, and the model's answer is its distribution of the state that would follow.
#
# In an altered system, the context avoids an interval of values: the hole. Its control is the same system with no hole.
# examples/questions/hole.yaml describes the experiment.


rule ask:
    """Ask one language model what follows each state of a series' second half, with the first half as context."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED_MARKER,
        series=seeds("series/{system}-seed{seed}.h5"),
    output:
        answers=seeds("answers/{model}/{system}-seed{seed}.h5"),
    log:
        LOGS / "ask/{model}/{system}.log",
    conda:
        "../envs/icldyn.yaml"
    threads: model_threads
    resources:
        **resources_for(lambda w: estimator.of_files(run.extra_stages["answers"] for run in runs_of(w))),
    params:
        settings=lambda w: [dynamics.ask_settings(run) for run in runs_of(w)],
        code=RUN.code("ask"),
        weights=lambda w: study.weights[w.model],
    script:
        "../workflow/scripts/ask.py"


rule score_answers:
    """Score one model's answers, and those of three reference predictors, on an altered system and its control."""
    input:
        stamp=RUN.stamp,
        series=seeds("series/{system}-seed{seed}.h5"),
        answers=seeds("answers/{model}/{system}-seed{seed}.h5"),
        control_series=lambda w: in_results(run.series for run in controls_of(w)),
        control_answers=lambda w: in_results(run.extra_stages["answers"] for run in controls_of(w)),
    output:
        losses=OUT / "answer_losses/{model}/{system}.h5",
    log:
        LOGS / "score_answers/{model}/{system}.log",
    localrule: True
    conda:
        "../envs/icldyn.yaml"
    params:
        settings=lambda w: dynamics.answer_scoring(runs_of(w)[0]),
        code=RUN.code("score_answers"),
    script:
        "../workflow/scripts/score_answers.py"
