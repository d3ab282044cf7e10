"""Table encoding, file readers, named data sets and the simulation."""
