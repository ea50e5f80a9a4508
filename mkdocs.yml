site_name: facepose_jax
theme:
  name: readthedocs
  highlightjs: false
strict: true
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - command-line.md
  - How to:
      - pretrained.md
      - decisions.md
      - evaluation.md
      - profiles.md
      - own-parts.md
      - own-features.md
      - own-graph.md
      - networks.md
      - gradients.md
      - scale.md
  - Reference:
      - conventions.md
      - input.md
      - file-format.md
      - architecture.md
      - papers.md
      - weights.md
      - api.md
      - changelog.md
  - Measurements:
      - results.md
      - results-everyday.md
      - results-pretrained.md
      - results-huesken.md
      - results-wallhoff.md
      - speed.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            show_signature_annotations: true
            docstring_options: {warn_missing_types: false}
