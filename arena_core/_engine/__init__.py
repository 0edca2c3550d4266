"""The engine: plays a plan's episodes within each agent's limits, and stores every round."""
