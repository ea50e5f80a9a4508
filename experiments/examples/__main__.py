from experiments.findings import main

main("experiments.examples", ["bank", "extractor", "pose"])
