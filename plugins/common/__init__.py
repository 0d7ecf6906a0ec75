"""Parts that algorithms are built from. Outside plugins are welcome to them."""
