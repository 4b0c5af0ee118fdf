# A rule per checkpoint, so that a profile can set its resources by name.
for model, planned in study.rules("extract_").items():

    rule:
        """One checkpoint's distribution of each state, and the paths that it draws. The job loads it once."""
        name:
            f"extract_{model}"
        input:
            series=planned.reads("series/{label}.h5"),
            observations=planned.reads("data/{name}/observations.h5"),
            local_weights=planned.users_files,
        output:
            pdfs=planned.writes("pdfs/{model}/{label}.h5"),
            paths=planned.writes("paths/{model}/{label}.h5"),
            user_paths=planned.writes("data/{name}/{model}/paths.h5"),
            user_pdfs=planned.writes("data/{name}/{model}/pdfs.h5"),
            stretches=planned.writes("data/{name}/{model}/stretches.h5"),
        log:
            OUT / f".jobs/extract/{model}.log",
        priority: 1
        conda:
            "../envs/icldyn.yaml"
        threads: study.extraction_threads
        resources:
            **planned.resources,
        params:
            config=study.config(
                "dynamics.checkpoints",
                "dynamics.prompt_format",
                "dynamics.refinement",
                "dynamics.tolerance",
                "dynamics.full_every",
                "dynamics.digits",
                "dynamics.system_digits",
                "dynamics.data",
                "dynamics.ahead",
                "dynamics.states",
                "dynamics.system_states",
            ),
            orders=planned.orders,
        script:
            "../workflow/scripts/extract.py"
