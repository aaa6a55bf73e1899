"""The feed and watch sockets."""
