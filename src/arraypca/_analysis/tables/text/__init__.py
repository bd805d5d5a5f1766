"""Tables made of text cells, in which the header, the separator and the numbers have to be found."""
