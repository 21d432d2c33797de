"""Measures Midden against its performance targets. `./dev targets` is the way to call it."""
