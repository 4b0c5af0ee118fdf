"""What is plotted (a table per figure) apart from how (``draw``)."""
