"""Files that other programs wrote, as a model gets them."""
