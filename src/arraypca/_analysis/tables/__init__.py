"""Every kind of table, read in blocks of rows."""
