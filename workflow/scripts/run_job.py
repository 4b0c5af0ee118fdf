"""The command of every job. Its markers name its tasks, and each task names its stage in ``icldyn.stages``."""

from icldyn.planning.job import main

if __name__ == "__main__":
    main()
