"""What is stored of a road network: its arrays, its JSON form, its archive and its calendar."""
