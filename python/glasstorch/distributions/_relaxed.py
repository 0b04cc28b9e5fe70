"""The base of the smooth stand-ins for discrete variables."""

from __future__ import annotations

from glasstorch.distributions.transformed_distribution import TransformedDistribution


class Relaxed(TransformedDistribution):
    """A transform of a distribution that holds the parameters, and works in logarithms."""

    has_rsample = True
    temperature = property(lambda self: self.base_dist.temperature, doc="The degree of smoothing.")
    probs = property(lambda self: self.base_dist.probs, doc="The discrete variable's `probs`.")
    logits = property(lambda self: self.base_dist.logits, doc="The discrete variable's `logits`.")
