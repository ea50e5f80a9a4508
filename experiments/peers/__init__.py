"""The peers that the benchmark runs beside us."""
