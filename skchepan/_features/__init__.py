"""Columns to the network's inputs."""
