"""One file for each way to find the eigenpairs, and one that chooses among them."""
