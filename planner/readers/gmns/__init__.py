"""Read networks in the General Modeling Network Specification (GMNS)."""
