"""What one heavy user can do to the server, and to a second user."""
