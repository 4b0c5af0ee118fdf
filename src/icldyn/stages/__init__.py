"""One module per stage. Its ``run(task, outdir)`` reads the inputs, calls the science and writes the outputs."""
