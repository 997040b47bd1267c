"""Answer in the form of OSRM's services (docs/osrm.md)."""
