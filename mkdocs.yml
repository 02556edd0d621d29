site_name: gx_fairness
site_description: Intersectional fairness checks and minimal repairs for Great Expectations
site_dir: build/site
strict: true
use_directory_urls: false # so that the pages also open from a folder
exclude_docs: |
  *.py
  __pycache__
not_in_nav: |
  /examples/
  /LICENSE.md
hooks: [docs/hooks.py]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # its fonts would come from another host
  features: [content.code.copy, navigation.sections, navigation.footer]
extra_css: [site.css]

markdown_extensions:
  - tables
  - toc: { permalink: true, toc_depth: 3, slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } }
  - pymdownx.highlight
  - pymdownx.superfences: { relaxed_headers: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start: index.md
  - choosing.md
  - Guides:
      - guide-training.md
      - guide-nightly.md
      - guide-audit.md
      - guide-release.md
      - guide-inferred.md
  - Checks:
      - expectations.md
      - measures.md
      - passing.md
      - noise.md
      - amounts.md
      - baselines.md
      - conditions.md
      - segments.md
      - counts.md
      - people.md
      - Ready-made suites: expectations/README.md
  - After a failure:
      - findings.md
      - diagnosis.md
      - repair.md
      - models.md
  - Running:
      - init.md
      - config.md
      - gating.md
      - files.md
      - lakes.md
      - engines.md
      - scheduling.md
      - history.md
  - Reports:
      - report.md
      - masking.md
      - datasheet.md
      - ll144.md
  - Reference:
      - api.md
      - Examples: examples.md
      - comparison.md
      - performance.md
      - benchmarks/papers.md
      - CHANGELOG.md
      - CONTRIBUTING.md
