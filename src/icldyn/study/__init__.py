"""What a configuration asks for: its runs, the settings of each stage, its targets, and estimates of their cost."""
