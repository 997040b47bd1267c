"""What happens at a network's junctions, inferred from its shape and its kinds of road (docs/roads.md)."""
