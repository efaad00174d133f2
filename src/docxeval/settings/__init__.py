"""What a run is asked to do: typed settings, the catalog of methods, and the Python files of users."""
