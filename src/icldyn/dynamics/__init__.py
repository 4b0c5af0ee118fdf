"""Systems, serialisation, distributions, losses and fits. Nothing here imports torch."""
