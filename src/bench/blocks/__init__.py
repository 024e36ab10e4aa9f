"""The parts that models are built from: sparse products, graph propagation, losses, samplers, layers and solvers.

This package may import `data` and what lies below `data`, and never a model.
"""
