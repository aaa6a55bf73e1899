"""What clients meet: the guard, the REST routes and the sockets."""
