"""What is made from stored trials: results, sweeps, the ledger, reviews and forecasts."""
