from experiments.findings import main

main("experiments.wallhoff", ["mugshots", "enrolling", "orl"], ["sd18", "feret"])
