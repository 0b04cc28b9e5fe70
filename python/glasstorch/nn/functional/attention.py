"""Scaled dot-product attention."""

from glasstorch._C import scaled_dot_product_attention

__all__ = ["scaled_dot_product_attention"]
