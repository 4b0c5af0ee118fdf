# Many questions about one context. Each state of a series' second half is appended to the first half by itself.


rule ask:
    """One checkpoint's prediction after each state of a series' second half, given only that state and the first half."""
    input:
        stamp=RUN.stamp,
        weights=OUT / FETCHED,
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
        settings=lambda w: [dynamics.asking(run) for run in runs_of(w)],
        code=RUN.code("ask"),
        weights=lambda w: study.weights[w.model],
    script:
        "../workflow/scripts/ask.py"


rule score_answers:
    """The losses of one model's answers, and of three references', after one system's first half and its control's."""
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
