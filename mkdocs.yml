site_name: hfcn
site_dir: build/manual
strict: true
theme:
  name: mkdocs
  highlightjs: false # It would be fetched from the internet.
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Getting started:
      - index.md
      - your-study.md
  - How to:
      - adni.md
      - cluster.md
      - predict.md
      - table-features.md
      - comparing.md
      - python.md
      - new-method.md
  - Concepts:
      - preprocessing.md
      - hfcn.md
      - hfcn-plus.md
      - mpfr.md
      - scan-features.md
      - evaluation.md
      - maps.md
      - architecture.md
  - Reference:
      - commands.md
      - files.md
      - downloads.md
      - benchmarks.md
