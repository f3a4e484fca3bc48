site_name: bosket
site_dir: build/site
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 3
hooks: [docs/hooks.py]
exclude_docs: "/hooks.py\n__pycache__"
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
markdown_extensions: [pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            extensions: [docs/hooks.py]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false
nav:
  - index.md
  - install.md
  - tutorial.md
  - gallery.md
  - Clustering:
      - kmeans.md
      - medoids.md
      - density.md
      - hierarchy.md
      - mixtures.md
      - latent-classes.md
      - spectral.md
      - embeddings.md
      - som.md
      - grids.md
      - subspace.md
      - concepts.md
      - choosing.md
      - surveys.md
  - Trees:
      - trees.md
      - c45.md
      - chaid.md
      - sql.md
      - ensembles.md
      - shipping.md
  - For all methods:
      - prepare.md
      - input.md
      - estimators.md
      - metrics.md
      - pictures.md
      - files.md
      - distributed.md
      - limits.md
      - scikit-learn.md
      - performance.md
  - API reference:
      - api/clustering.md
      - api/trees.md
      - api/functions.md
  - The project:
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
