"""Make one object of many sightings."""
