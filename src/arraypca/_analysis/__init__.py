"""Tables in, labelled results out.

pandas and matplotlib take longer to import than a small analysis takes to run, so the path from a file to
the printed summary imports neither.
"""
