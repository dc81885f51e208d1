"""From a held-out sample to a fitted model, stage by stage."""
