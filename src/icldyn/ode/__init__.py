"""GPT-2 as an in-context solver of ordinary differential equations."""
