"""What the service and the app share: hosts, origins, limits and shutdown."""
