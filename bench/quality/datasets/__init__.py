"""Loaders for public data sets, each in the form that its publisher gives it."""
