from experiments.findings import main

main(
    "experiments.huesken",
    [
        "table1",
        "views",
        "landmarks",
        "graphs",
        "costs",
        "pose",
        "components",
        "conditions",
        "embedding",
    ],
)
