"""How a trial is provisioned, run and scored: one bench for agents, one for plain code. No Prefect in here."""
