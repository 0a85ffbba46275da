"""Boxes in, road users out: who is who from one look to the next."""
