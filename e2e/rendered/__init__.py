"""Checks the program's text for an Office file against what LibreOffice shows of that file."""
