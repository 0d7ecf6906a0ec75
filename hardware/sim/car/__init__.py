"""The simulated Donkey Car, in a hall like that of the sample tub."""
