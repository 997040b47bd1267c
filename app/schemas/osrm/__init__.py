"""The requests and replies of OSRM's services."""
