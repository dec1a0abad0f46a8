"""Office work from end to end: what the model sees, what its code gets, and what comes back."""
