"""Answer in the form of OSRM's route and table services (docs/osrm.md)."""
