"""Many sites at once: long recordings are counted in pieces, on this machine or a cluster, and joined."""
