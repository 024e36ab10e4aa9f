"""One file per model: its config, network, loss and scoring."""
