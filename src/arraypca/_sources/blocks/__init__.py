"""The kinds of `Block`. They differ in how they guess their mean and find a value that is not finite."""
