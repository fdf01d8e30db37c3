# `mkdocs serve` shows the manual, and `.ci/site` checks it. Both need the docs extra and git.
site_name: fastmetrics
site_dir: build/site
strict: true
use_directory_urls: false # so that the site also works when opened from a folder
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks:
  - docs/tools/repository_files.py
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, fastmetrics]

theme:
  name: material
  font: false # no request leaves the site
  features: [content.code.copy, navigation.sections, navigation.footer]
extra_css: [docs/tools/site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/tools/shared_parameters.py]
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: README.md
  - Tutorials:
      - docs/tutorials/reading-a-matrix.md
      - docs/tutorials/named-classes.md
      - docs/tutorials/imbalanced-data.md
  - Guides:
      - docs/scikit-learn.md
      - docs/tables.md
      - docs/metrics.md
      - docs/statistics.md
      - docs/training-loops.md
      - docs/large-data.md
  - Reference:
      - docs/metric-list.md
      - docs/differences.md
      - docs/methods.md
      - API:
          - docs/api.md
          - docs/api/functions.md
          - docs/api/displays.md
          - docs/api/tables.md
          - docs/api/analysis.md
          - docs/api/integrations.md
      - docs/benchmarks.md
      - docs/limits.md
      - docs/platforms.md
      - CHANGELOG.md
  - Development:
      - CONTRIBUTING.md
      - docs/architecture.md
      - docs/kernels.md
      - docs/byte-format.md
