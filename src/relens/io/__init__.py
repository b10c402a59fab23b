"""Reading and writing files. No numerics."""
