"""What models share: sparse products, graph propagation, losses, samplers and layers."""
