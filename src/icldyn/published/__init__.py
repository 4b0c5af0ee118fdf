"""The LLaMA-2 outputs that the first paper's authors published."""
