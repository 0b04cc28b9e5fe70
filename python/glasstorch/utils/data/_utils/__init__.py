"""Helpers at the private paths from which programs import them."""
