"""People's files to events, and score tables to files.

Every tabular format is read as `Chunk`s (tables.py). `Layout` tells which column is which, and cells.py
turns wide and long tables alike into the blocks that scores, verdicts and rankings are made from.
"""
