"""Table encoding, named data sets and the simulation."""
