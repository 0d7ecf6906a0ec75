"""The trained weights that come with the package, and the programs that make them."""
