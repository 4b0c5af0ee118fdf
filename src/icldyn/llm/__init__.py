"""Reading next-state distributions out of a pretrained language model."""
