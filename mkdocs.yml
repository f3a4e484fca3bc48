site_name: bosket
site_dir: build/site
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 3
extra_css: [site.css]
hooks: [docs/hooks.py]
exclude_docs: "/hooks.py\n/refresh.py\n__pycache__"
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
markdown_extensions:
  - pymdownx.highlight: { noclasses: true, pygments_lang_class: true }
  - pymdownx.superfences:
      custom_fences: [{ name: math, class: math }]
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
  - Guides:
      - segment-a-survey.md
      - cluster-embeddings.md
      - hot-spots.md
      - response-model.md
      - shipping.md
      - distributed.md
  - Switching:
      - scikit-learn.md
      - from-hdbscan.md
      - from-r.md
      - from-spss.md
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
  - Judging clusters:
      - choosing.md
      - scores.md
      - surveys.md
  - Trees:
      - trees.md
      - c45.md
      - chaid.md
      - ensembles.md
      - sql.md
  - For all methods:
      - input.md
      - prepare.md
      - metrics.md
      - estimators.md
      - pictures.md
      - files.md
  - API reference:
      - api/clustering.md
      - api/trees.md
      - api/functions.md
  - Background:
      - performance.md
      - accuracy.md
      - limits.md
      - glossary.md
      - textbook.md
      - bibliography.md
  - Internals:
      - architecture.md
      - internals/clustering.md
      - internals/trees.md
      - internals/defaults.md
      - internals/departures.md
      - internals/choosing.md
      - internals/crosscheck.md
      - internals/dask.md
      - internals/file-format.md
  - The project:
      - CONTRIBUTING.md
      - CHANGELOG.md
