"""Search by meaning, against a real model."""
