"""Scans and photos, read by each OCR engine."""
