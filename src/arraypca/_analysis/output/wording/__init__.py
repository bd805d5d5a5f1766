"""What the outputs say, in English and Japanese."""
