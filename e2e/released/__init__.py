"""Installations that a released attachd wrote, which every later one must open whole."""
