"""The analysis of the experiment `category`."""
