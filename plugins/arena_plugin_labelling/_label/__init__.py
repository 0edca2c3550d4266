"""`arena seeds label`: what guards do to real traffic, from a few labels."""
