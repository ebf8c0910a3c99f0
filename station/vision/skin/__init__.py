"""What each patch of the skin is."""
