"""Whether a real model answers better with attachd's prompt."""
