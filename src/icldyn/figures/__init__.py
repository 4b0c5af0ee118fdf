"""Drawing figures with Matplotlib. Each picture is drawn from the text of its own table."""
