"""The models: one file for each, with its config, network, loss and scoring.

`base` is the interface of a model, `network` is what the gradient-trained ones share, and `registry` and `plugins` find
models by name. This package may import `blocks`, `tuning`, `data` and what lies below `data`.
"""
