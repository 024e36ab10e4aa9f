"""Search spaces, and the sampler that proposes trials in them."""
