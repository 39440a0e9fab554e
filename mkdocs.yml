# `make docs` builds this. The hook adds the files outside docs/, and the Python reference.
site_name: Kosyak
use_directory_urls: false
hooks: [scripts/site_pages.py]

nav:
  - Kosyak: README.md
  - Playing: [docs/playing.md, docs/rules.md]
  - Calling it: [docs/api.md, docs/sdk.md, docs/http.md, docs/records.md]
  - Writing bots: [docs/tutorial.md, docs/bots.md]
  - Running it: [docs/operations.md, docs/settings.md, docs/performance.md, SECURITY.md, CHANGELOG.md]
  - Changing it: [docs/architecture.md]

validation:
  omitted_files: ignore
  absolute_links: warn
  anchors: warn
  unrecognized_links: warn

theme:
  name: readthedocs
  highlightjs: false

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            heading_level: 1
            inherited_members: true
            merge_init_into_class: true
            preload_modules: [kosyak]
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
