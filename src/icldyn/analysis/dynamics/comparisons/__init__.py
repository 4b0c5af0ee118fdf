"""Figures and tables for any experiment: models, prompts, parameters and forecasters side by side."""
