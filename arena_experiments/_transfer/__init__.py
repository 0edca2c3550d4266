"""The analysis of the experiment `transferability`."""
