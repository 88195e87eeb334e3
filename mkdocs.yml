site_name: suitei
site_dir: build/manual
strict: true
use_directory_urls: false
hooks: [scripts/manual_pages.py]
validation: { anchors: warn, omitted_files: warn, unrecognized_links: warn }
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
extra_css: [style.css]
plugins: [search]
markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.superfences
  - pymdownx.arithmatex: { generic: true }
nav:
  - Overview: index.md
  - guide/installing.md
  - Lessons:
      - tutorial/curve.md
      - tutorial/groups.md
      - tutorial/experiment.md
      - tutorial/entities.md
      - tutorial/japanese.md
  - Regression:
      - Formulas, priors and tables: guide/regression.md
      - guide/groups.md
      - guide/families.md
      - guide/inference.md
      - guide/python-regression.md
  - Sequence labelling:
      - guide/text.md
      - guide/encoders.md
      - guide/fields.md
      - guide/japanese.md
      - guide/mecab.md
      - guide/sequence-files.md
      - guide/training.md
      - guide/tagging.md
      - Tuning, Bayes and ranking: guide/confidence.md
      - guide/python.md
      - guide/neural.md
      - guide/migrating.md
  - More:
      - guide/cpp.md
      - guide/clusters.md
      - benchmarks.md
  - Reference:
      - reference/command-line.md
      - reference/python.md
      - reference/cpp.md
      - reference/annotations.md
      - reference/formats.md
  - Internals:
      - internals/architecture.md
      - internals/glossary.md
      - internals/extending.md
      - internals/solvers.md
      - internals/tagging.md
      - internals/mathematics-regression.md
      - internals/mathematics-crf.md
