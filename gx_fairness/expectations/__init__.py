"""The one GX metric, a shared base and rendering, and a file for each expectation."""
