from experiments.findings import main

PARTS = ["alignment", "person_models", "strangers", "identity_loss", "fine_tuning"]
main("experiments.pretrained", PARTS, ["network"])
