"""What the stages plan with: the configuration, the models and forecasters that it names, and the tasks so far."""
