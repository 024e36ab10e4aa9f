"""The training loop, checkpoints, devices, records and tuning."""
