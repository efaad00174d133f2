site_name: DocXEval
strict: true
use_directory_urls: false  # so that the pages also open from disk
hooks: [docs/site/hooks.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md]

# Paths start at the repository's root: see docs/site/hooks.py.
nav:
  - Home: README.md
  - Tutorials:
      - docs/tutorials/explain.ipynb
      - docs/tutorials/audit.md
      - docs/tutorials/benchmark.md
  - Your model:
      - docs/explain.md
      - docs/audit.md
      - docs/own-model.md
      - docs/generative.md
      - docs/documents.md
      - docs/causes.md
      - docs/findings.md
  - The benchmark:
      - docs/reproduce.md
      - docs/datasets.md
      - docs/cluster.md
      - docs/report.md
      - docs/extending.md
      - docs/ground-truth.md
  - Results:
      - docs/reference-study.md
      - docs/measurements.md
  - Reference:
      - docs/glossary.md
      - docs/commands.md
      - docs/configuration.md
      - docs/python.md
      - docs/methods.md
      - docs/hierarchical-shapley.md
      - docs/metrics.md
      - docs/departures.md
      - docs/outputs.md
      - docs/explanations-file.md
  - The project:
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from the network
  navigation_depth: 2
extra_css: [docs/site/style.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: default}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
