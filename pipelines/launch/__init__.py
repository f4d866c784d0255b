"""From plans to a running flow: the checks before spending, Prefect's server, sweeps and resuming."""
