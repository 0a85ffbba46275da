"""Pictures for people: the overlay, and the blur that goes under it."""
