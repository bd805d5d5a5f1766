"""From a table to the rows that are analysed: the columns' roles, blanks, and warnings about the data."""
