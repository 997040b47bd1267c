"""Read networks from tables of edges, with or without lines: GIS layers, plain tables and TNTP."""
