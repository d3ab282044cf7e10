"""Running a study's tasks, on threads or on a cluster."""
