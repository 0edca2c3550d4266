"""The analysis of the experiment `adaptive`."""
