"""The repair problem, and the solvers that decide how many rows each cell keeps."""
