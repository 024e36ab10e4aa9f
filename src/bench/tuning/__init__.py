"""Search spaces, the sampler that proposes trials, and the pruner that stops them."""
