"""The paper's protocol, sweeps and training runs. Results are plain records."""
