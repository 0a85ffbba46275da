"""Pictures in, boxes out: weights, back ends, decoding and NMS."""
