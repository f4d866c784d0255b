"""Prefect: the server, the flow and its tasks. Importing this package does not import Prefect."""
